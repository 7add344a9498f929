package runner

import (
	"debug/elf"
	"encoding/binary"
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
)

func setFlags(t *testing.T, flags map[string]string) {
	for name, value := range flags {
		old := beamFlag(name)
		require.NoError(t, flag.Set(name, value))
		t.Cleanup(func() { require.NoError(t, flag.Set(name, old)) })
	}
}

func TestAWorkerForAnotherProcessorIsRefused(t *testing.T) {
	program := func(machine elf.Machine) string {
		header, err := binary.Append(nil, binary.LittleEndian, elf.Header64{
			Ident: [16]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), 1}, Machine: uint16(machine), Version: 1,
		})
		require.NoError(t, err)
		path := filepath.Join(t.TempDir(), "lancebeam")
		require.NoError(t, os.WriteFile(path, header, 0o600))
		return path
	}
	amd, arm := program(elf.EM_X86_64), program(elf.EM_AARCH64)
	setFlags(t, map[string]string{"project": "p", "region": "r", "staging_location": "gs://bucket/staging"})
	for _, c := range [][3]string{
		{amd, "", ""}, {amd, "n2d-standard-4", ""}, {amd, "a2-highgpu-1g", ""}, {arm, "t2a-standard-4", ""}, {arm, "c4a-standard-4", ""},
		{arm, "", "built for arm64"}, {amd, "t2a-standard-4", "pass a linux/arm64 build"},
		{"binary_test.go", "", "workers run Linux"}, {"missing", "", "no such file"},
	} {
		setFlags(t, map[string]string{"worker_binary": c[0], "worker_machine_type": c[1]})
		if _, err := Named("dataflow"); c[2] == "" {
			require.NoError(t, err, c)
		} else {
			require.ErrorContains(t, err, c[2], c)
			require.ErrorIs(t, err, errclass.ErrUsage)
		}
	}
	flink := Runner{name: "flink"}
	require.ErrorContains(t, flink.checkWorkerBinary(arm, false), "built for arm64")
	require.NoError(t, flink.checkWorkerBinary(arm, true))
	require.NoError(t, flink.checkWorkerBinary(amd, false))
}
