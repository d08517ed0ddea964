# SPDX-License-Identifier: MIT
#
# Makes a manual page from a template, so that a reference is written only once. It fills in
# @VERSION@, @DATE@ and @SYSCONFDIR@, and replaces these lines:
#
#   .TABLE FILE WORD   the tables of a Markdown file whose first column is headed WORD
#   .HEADER FILE       the functions that a C header declares, with their comments

function replace(text, old, new,    at, done) {
	for (done = ""; (at = index(text, old)); text = substr(text, at + length(old)))
		done = done substr(text, 1, at - 1) new
	return done text
}

function plain(text) {
	return replace(replace(text, "\\", "\\e"), "µ", "\\(mc")
}

function code(text) {
	text = replace(replace(plain(text), "-", "\\-"), "'", "\\(aq")
	return replace(replace(text, "~", "\\(ti"), "^", "\\(ha")
}

# A link that only says "details" goes, and any other leaves its text.
function unlink(text,    link) {
	gsub(/ \(\[details\]\([^)]*\)\)/, "", text)
	while (match(text, /\[[^][]*\]\([^)]*\)/)) {
		link = substr(text, RSTART + 1, RLENGTH - 1)
		text = substr(text, 1, RSTART - 1) substr(link, 1, index(link, "](") - 1) \
			substr(text, RSTART + RLENGTH)
	}
	return text
}

function markdown(text,    parts, count, i, done) {
	count = split(unlink(replace(text, "\001", "|")), parts, "`")
	for (i = 1; i <= count; i++)
		done = done (i % 2 ? replace(plain(parts[i]), " -", " \\-") : "\\fB" code(parts[i]) "\\fR")
	return done
}

# Prints running text, in lines that roff cannot take for requests.
function say(text,    words, count, i, line) {
	count = split(text, words, " ")
	for (i = 1; i <= count; i++) {
		line = line (line == "" ? "" : " ") words[i]
		if (i == count || length(line words[i + 1]) > 72) {
			print (line ~ /^[.']/ ? "\\&" : "") line
			line = ""
		}
	}
}

function sentence(text) {
	return toupper(substr(text, 1, 1)) substr(text, 2) (text ~ /\.$/ ? "" : ".")
}

# The last column is the description, and those before it follow under their headings.
function table(file, word,    line, cells, count, heads, inside, rows, i) {
	while ((getline line < file) > 0) {
		count = split(replace(line, "\\|", "\001"), cells, / *\| */) - 1
		if (line !~ /^\|/) {
			inside = 0
		} else if (cells[2] == word) {
			inside = split(line, heads, / *\| */)
		} else if (inside && line !~ /^\|---/) {
			print ".TP\n" markdown(cells[2])
			say(markdown(sentence(cells[count])))
			for (i = 3; i < count; i++)
				if (cells[i] != "")
					say(markdown(sentence(heads[i] ": " cells[i])))
			rows++
		}
	}
	close(file)
	return rows
}

function declarations(file,    line, comment, pending, grouped, name, open, rows) {
	while ((getline line < file) > 0) {
		if (open || line ~ /^\/\*/) {
			open = line !~ /\*\/$/
			gsub(/^ ?\/?\*+\/? ?| ?\*\/$/, "", line)
			comment = comment " " line
		} else if (line ~ /^BS_API /) {
			while (line !~ /;/ && (getline name < file) > 0)
				line = line name
			gsub(/^BS_API |;.*/, "", line)
			gsub(/[ \t]+/, " ", line)
			match(line, /[a-z0-9_]+\(/)
			name = substr(line, RSTART, RLENGTH - 1)
			print (comment == "" && grouped ? ".TQ" : ".TP")
			print replace(code(line), name "(", "\\fB" name "\\fR(")
			pending = comment == "" && grouped ? pending : comment
			comment = ""
			grouped = 1
			rows++
		} else {
			if (grouped)
				say(replace(plain(pending), " -", " \\-"))
			comment = grouped = ""
		}
	}
	close(file)
	return rows
}

$1 == ".TABLE" || $1 == ".HEADER" {
	if (!($1 == ".TABLE" ? table($2, $3) : declarations($2))) {
		print FILENAME ":" FNR ": nothing found for " $0 >"/dev/stderr"
		exit 1
	}
	next
}

{
	print replace(replace(replace($0, "@VERSION@", version), "@DATE@", date), "@SYSCONFDIR@", sysconfdir)
}
