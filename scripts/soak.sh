#!/usr/bin/env bash
# Runs the long forms of the fault, crash and race tests, then every fuzz target,
# and prints what they counted. It needs `make build venv`.
#
#   LANCEBEAM_SEED  chooses the kills and the mix of operations (default 1)
#   FUZZTIME        for each fuzz target (default 1m; 0 skips them)
#   FUZZMEMORY      the cap on each fuzzing process's data, in KiB (default 4 GiB)
set -uo pipefail
cd "$(dirname "$0")/.." || exit

export LANCEBEAM_SOAK=1 CGO_ENABLED=0
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
log=$scratch/log
failed=0

logged() {
	"$@" 2>&1 | tee -a "$log" || failed=$((failed + 1))
}

fuzz() {
	local folder=$1 target=$2
	# The cap is for the target alone, and not for the compiler.
	go test -c -fuzz "^$target\$" -o "$scratch/fuzzer" "./$folder" || return
	(
		cd "$folder" && ulimit -d "${FUZZMEMORY:-4194304}" &&
			"$scratch/fuzzer" -test.run '^$' -test.fuzz "^$target\$" -test.fuzztime "${FUZZTIME:-1m}" \
				-test.fuzzcachedir "$(go env GOCACHE)/fuzz/lancebeam/$folder"
	) | awk '{ print } $4 == "execs:" { n = $5 } END { print "count: fuzz executions", n + 0 }'
}

logged go test -count=1 -timeout=2h -v ./pipelines
logged .venv/bin/python -m pytest -q -rP integration/test_crashes.py integration/test_soak.py
if [[ ${FUZZTIME:-} != 0 ]]; then
	while IFS=: read -r file target; do
		logged fuzz "$(dirname "$file")" "${target#func }" </dev/null
	done < <(git grep -o '^func Fuzz[A-Za-z0-9]*' -- '*_test.go')
fi

echo
sed -n 's/.*count: \(.*\) \([0-9]*\)$/\1:\2/p' "$log" |
	awk -F: '{ sum[$1] += $2 } END { for (what in sum) print what ": " sum[what] }' | sort
if ((failed)); then
	echo "tables damaged: unknown, as $failed of the suites failed"
	exit 1
fi
echo "tables damaged: 0"
