package store

import (
	"crypto/md5"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"hash"
	"hash/crc32"
	"hash/crc64"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

var nvmeTable = sync.OnceValue(func() *crc64.Table { return crc64.MakeTable(0x9a6c9329ac4bc9b5) })

// s3Hashes has Content-MD5 under the empty name.
var s3Hashes = map[types.ChecksumAlgorithm]func() hash.Hash{
	"":                               md5.New,
	types.ChecksumAlgorithmCrc32c:    func() hash.Hash { return crc32.New(crc32.MakeTable(crc32.Castagnoli)) },
	types.ChecksumAlgorithmCrc64nvme: func() hash.Hash { return crc64.New(nvmeTable()) },
	types.ChecksumAlgorithmSha256:    sha256.New,
}

// chooseChecksum takes the quickest that S3 has, and for other stores the one that all know.
func chooseChecksum(s settings, bucket, endpoint string) (types.ChecksumAlgorithm, error) {
	name := types.ChecksumAlgorithm(strings.ToUpper(s["aws_checksum_algorithm"]))
	if s3Hashes[name] == nil {
		return "", fmt.Errorf(`storage option "aws_checksum_algorithm" must be sha256, crc64nvme or crc32c, not %q`, s["aws_checksum_algorithm"])
	}
	if name == "" && (endpoint == "" || strings.HasSuffix(bucket, "--x-s3")) { // S3 Express takes no MD5
		name = types.ChecksumAlgorithmCrc32c
	}
	return name, nil
}

// s3Checksum is computed here and sent as a header. The SDK would send it after the
// body, in an encoding that many stores refuse.
type s3Checksum struct {
	algorithm types.ChecksumAlgorithm
	value     string
}

func checksumOf(algorithm types.ChecksumAlgorithm, data []byte) s3Checksum {
	h := s3Hashes[algorithm]()
	h.Write(data)
	return s3Checksum{algorithm, base64.StdEncoding.EncodeToString(h.Sum(nil))}
}

// as returns the value for one algorithm's field of a request.
func (c s3Checksum) as(algorithm types.ChecksumAlgorithm) *string {
	if c.algorithm != algorithm || c.value == "" {
		return nil
	}
	return &c.value
}

// fields returns the values for ChecksumCRC32C, ChecksumCRC64NVME and ChecksumSHA256.
func (c s3Checksum) fields() (_, _, _ *string) {
	return c.as(types.ChecksumAlgorithmCrc32c), c.as(types.ChecksumAlgorithmCrc64nvme), c.as(types.ChecksumAlgorithmSha256)
}
