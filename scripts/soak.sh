#!/usr/bin/env bash
# Runs the long forms of the fault, crash and race tests, then every fuzz target,
# and prints what they counted. It needs `make build venv dictionaries`. The defaults are meant
# to take about 25 minutes on two cores, besides compiling.
#
#   LANCEBEAM_SEED    chooses the kills and the mix of operations
#   LANCEBEAM_STRIDE  the distance between the store operations that fail, and between the words that are stemmed
#   LANCEBEAM_KILLS   for each job
#   LANCEBEAM_MIXES   random mixes, each run with and without stable row ids
#   LANCEBEAM_STEPS   operations in a mix
#   FUZZTIME          for each fuzz target
#   FUZZONLY          a regular expression that picks targets by file or name
#   FUZZWORKERS       fuzzing processes
#   FUZZMEMORY        the cap on each fuzzing process's data, in KiB
#   SUITES            which of go, words, crashes, mix, nights and fuzz to run
set -uo pipefail
cd "$(dirname "$0")/.." || exit

export CGO_ENABLED=0 LANCEBEAM_SOAK=1 LANCEBEAM_STRIDE=${LANCEBEAM_STRIDE:-1} LANCEBEAM_KILLS=${LANCEBEAM_KILLS:-40} \
	LANCEBEAM_MIXES=${LANCEBEAM_MIXES:-2} LANCEBEAM_STEPS=${LANCEBEAM_STEPS:-100}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
log=$scratch/log
failed=()

logged() {
	echo "== $*"
	"$@" 2>&1 | tee -a "$log" || failed+=("$*")
}

fuzz() {
	local folder=$1 target=$2 binary=$scratch/${1//\//-}.test
	# Coverage of this module alone guides it, so that dependencies are not compiled again.
	[[ -x $binary ]] || go test -c -vet=off -gcflags=./...=-d=libfuzzer -o "$binary" "./$folder" || return
	(
		cache=$(go env GOCACHE)/fuzz/lancebeam/$folder
		# The cap is for the target, not the compiler. Minimising would take most of so short a run.
		cd "$folder" && ulimit -d "${FUZZMEMORY:-2097152}" &&
			"$binary" -test.run '^$' -test.fuzz "^$target\$" -test.fuzztime "${FUZZTIME:-15s}" \
				-test.fuzzminimizetime 10x -test.parallel "${FUZZWORKERS:-2}" -test.fuzzcachedir "$cache"
	) >"$scratch/fuzz" 2>&1
	local status=$?
	awk '$4 == "execs:" { n = $5 } $1 != "fuzz:" { print } END { print "count: fuzz executions", n + 0; print "count: fuzz targets 1" }' "$scratch/fuzz"
	# Go 1.26 sometimes reports the end of the fuzzing time as a failure. A real one names its input.
	((status == 0)) || { grep -qx ' *context deadline exceeded' "$scratch/fuzz" && ! grep -q 'Failing input' "$scratch/fuzz"; }
}

for suite in ${SUITES:-go words crashes mix nights fuzz}; do
	case $suite in
	go) logged go test -count=1 -timeout=2h -v ./pipelines ;;
	words) logged go test -count=1 -timeout=1h -v ./fulltext/internal/stem ./fulltext/internal/stopwords ;;
	crashes) logged .venv/bin/python -m pytest -q -rP integration/test_crashes.py integration/test_compact_races.py integration/test_live_columns.py ;;
	mix) logged .venv/bin/python -m pytest -q -rP integration/test_soak.py ;;
	nights) logged .venv/bin/python -m pytest -q -rP integration/test_nights.py integration/test_maintain.py ;;
	fuzz)
		while IFS=: read -r file target; do
			logged fuzz "$(dirname "$file")" "${target#func }" </dev/null
		done < <(git grep -o '^func Fuzz[A-Za-z0-9]*' -- '*_test.go' | grep -E "${FUZZONLY:-.}")
		;;
	*) failed+=("the unknown suite $suite") ;;
	esac
done

echo
sed -n 's/.*count: \(.*\) \([0-9]*\)$/\1:\2/p' "$log" |
	awk -F: '{ sum[$1] += $2 } END { for (what in sum) printf "%s: %.0f\n", what, sum[what] }' | sort
echo "minutes: $((SECONDS / 60))"
if ((${#failed[@]})); then
	printf 'failed: %s\n' "${failed[@]}"
	echo "tables damaged: unknown"
	exit 1
fi
echo "tables damaged: 0"
