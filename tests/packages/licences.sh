#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Each file's SPDX line against debian/copyright.

. tests/lib/tap.sh

declare -A SPDX=(
	[MIT]=MIT [GPL-2]=GPL-2.0 ['GPL-2 or MIT']='GPL-2.0 OR MIT'
	['GPL-2 with Linux-syscall-note exception']='GPL-2.0 WITH Linux-syscall-note'
)

# Prints "PATTERN LICENCE" for each pattern. The last that matches a file counts.
list_rules() {
	awk -v RS= '/^Files:/ {
		files = licence = $0
		sub(/^Files:/, "", files); sub(/\nCopyright:.*/, "", files)
		sub(/.*\nLicense: /, "", licence); sub(/\n.*/, "", licence)
		n = split(files, patterns, " ")
		for (i = 1; i <= n; i++) print patterns[i], licence
	}' debian/copyright
}

is_source() {
	[[ -x $1 || $1 =~ (\.([chS]|cu|cpp|py|sh|mk|rules)|Makefile|Kbuild)(\.in)?$ ]]
}

test_every_source_file_has_the_spdx_line_that_the_copyright_file_gives_it() {
	declare -A found
	[[ -e .git ]] || skip 'needs a git checkout, for the list of files'
	mapfile -t files < <(git -c safe.directory="$PWD" ls-files)
	mapfile -t rules < <(list_rules)
	while IFS=: read -r file _ licence; do
		licence=${licence# }
		found[$file]=${licence% [*-]*}
	done < <(grep -Hosm1 'SPDX-License-Identifier: .*' "${files[@]}")

	checked=0 wrong=''
	for file in "${files[@]}"; do
		[[ -f $file ]] || continue
		[[ ${found[$file]:-} ]] || is_source "$file" || continue
		for rule in "${rules[@]}"; do
			# shellcheck disable=SC2053 # a pattern
			[[ $file != ${rule%% *} ]] || wanted=${SPDX[${rule#* }]}
		done
		[[ ${found[$file]:-} == "$wanted" ]] || wrong+="$file has '${found[$file]:-}', not '$wanted'"$'\n'
		checked=$((checked + 1))
	done
	[[ ! $wrong ]] || fail "$wrong"
	((checked > 100)) || fail "only $checked files were checked"
}

tap_main
