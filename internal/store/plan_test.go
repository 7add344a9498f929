package store

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPartsCoverTheSourcesWithinTheLimitsOfS3(t *testing.T) {
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 0))
		sources := make([]Source, r.IntN(1<<r.IntN(13)))
		largest := 1 + r.IntN(30)
		for i := range sources {
			size := []int64{0, s3LeastPart - 1, s3LeastPart, r.Int64N(2 << largest)}[r.IntN(4)]
			sources[i] = Source{Path{Key: fmt.Sprint(i)}, size}
		}
		parts := planParts(sources, []byte("tail"), partRules{least: s3LeastPart})
		require.LessOrEqual(t, len(parts), 10_000, "seed %d", seed)
		require.Equal(t, "tail", string(parts[len(parts)-1].tail), "seed %d", seed)
		covered := map[string]int64{}
		for i, p := range parts {
			var size int64
			for _, s := range p.spans {
				require.True(t, covered[s.key] == s.offset, "seed %d", seed)
				covered[s.key] += s.size
				size += s.size
			}
			require.True(t, size <= 5<<30 && (size >= s3LeastPart || i == len(parts)-1), "seed %d", seed)
		}
		for _, s := range sources {
			require.True(t, covered[s.Path.Key] == s.Size, "seed %d", seed)
		}
	}
}

func TestParse(t *testing.T) {
	for uri, want := range map[string]Path{
		"/a/../b/":         {Key: "/b"},
		"file:///a%20b":    {Key: "/a b"},
		"S3://b":           {Scheme: "s3", Bucket: "b", Options: map[string]string{"aws_region": "r"}},
		"gs://b//x%23y/z/": {Scheme: "gs", Bucket: "b", Key: "x#y/z"},
	} {
		if want.Options == nil {
			want.Options = map[string]string{"Region": "r"} // for the job's other locations
		}
		got, err := Parse(uri, map[string]string{"Region": "r", "block_size": "1"})
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	for _, c := range []struct{ uri, option, value, want string }{
		{"s3+ddb://b/t", "region", "r", "DynamoDB"},
		{"hf://b/t", "region", "r", "not a supported store"},
		{"s3:///t", "region", "r", "name of a bucket"},
		{"s3://id:hush@b/t", "region", "r", "without credentials"},
		{"az://b/t?sig=hush", "region", "r", "cannot hold ?"},
		{"s3://b/a/../t", "region", "r", "cannot hold .."},
		{"s3://b/t", "aws_regoin", "hush", `did you mean "aws_region"`},
		{"/local", "colour", "hush", `"colour" is unknown`},
		{"s3://b/t", "aws_sse_customer_key_base64", "hush", "not supported"},
		{"s3://b/t", "endpoint", "http://id:hush@127.0.0.1", "without credentials"},
	} {
		_, err := Parse(c.uri, map[string]string{c.option: c.value})
		require.ErrorContains(t, err, c.want)
		require.NotContains(t, err.Error(), "hush")
	}
}

func TestAzureAddresses(t *testing.T) {
	for name, want := range map[string]string{
		"c":                               "https://option.blob.core.windows.net/c",
		"c@named":                         "https://named.blob.core.windows.net/c",
		"c@named.dfs.core.windows.net":    "https://named.blob.core.windows.net/c",
		"c@named.blob.core.other.example": "https://named.blob.core.other.example/c",
	} {
		_, got, err := azureAddress(name, settings{"azure_storage_account_name": "option"})
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
}
