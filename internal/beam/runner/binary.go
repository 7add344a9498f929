package runner

import (
	"cmp"
	"debug/elf"
	"os"
	"regexp"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/options/jobopts"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
)

// workerBinary is this program, unless the user names another build of it. Beam
// would otherwise compile one from source.
func workerBinary() (string, error) {
	if *jobopts.WorkerBinary != "" {
		return *jobopts.WorkerBinary, nil
	}
	return os.Executable()
}

// armMachine matches the names of Compute Engine's Arm series, such as t2a and c4a.
var armMachine = regexp.MustCompile(`^([a-z]\d+a|a4x)-`)

// checkWorkerBinary refuses to send a program that the workers could not start.
// named says that the user chose it.
func (r Runner) checkWorkerBinary(path string, named bool) error {
	file, err := elf.Open(path)
	if os.IsNotExist(err) || os.IsPermission(err) {
		return errclass.Usagef("--worker_binary: %w", err)
	} else if err != nil {
		return errclass.Usagef("workers run Linux, and %s does not: pass a Linux build of this same release as --worker_binary", path)
	}
	defer func() { _ = file.Close() }()
	built := cmp.Or(map[elf.Machine]string{elf.EM_X86_64: "amd64", elf.EM_AARCH64: "arm64"}[file.Machine], file.Machine.String())
	switch {
	case r.name == "dataflow":
		needed := "amd64"
		if armMachine.MatchString(cmp.Or(beamFlag("worker_machine_type"), beamFlag("machine_type"))) {
			needed = "arm64"
		}
		if built != needed {
			return errclass.Usagef("%s is built for %s, and the workers' machine type is %s: pass a linux/%[3]s build of this "+
				"same release as --worker_binary, or choose another --worker_machine_type", path, built, needed)
		}
	case built != "amd64" && !named && !r.ownPrism(): // a job server does not say what its workers are
		return errclass.Usagef("this program is built for %s, and most workers are amd64: pass a build of this same release "+
			"that suits them as --worker_binary, which is %s if they are %[1]s too", built, path)
	}
	return nil
}
