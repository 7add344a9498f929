package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"gocloud.dev/blob/s3blob"
)

const s3LeastPart = 5 << 20

type s3API struct {
	bucket     *bucket
	client     *s3.Client
	name       *string
	checksum   types.ChecksumAlgorithm
	encryption types.ServerSideEncryption
	kmsKey     *string
	bucketKey  *bool
}

func connectS3(ctx context.Context, b *bucket, s settings, client *http.Client) error {
	cfg, err := newS3Config(ctx, s)
	if err != nil {
		return err
	}
	return cfg.connect(ctx, b, s, client)
}

func (c s3Config) connect(ctx context.Context, b *bucket, s settings, client *http.Client) (err error) {
	w := &s3API{bucket: b, name: &b.root.Bucket, encryption: types.ServerSideEncryption(s["aws_server_side_encryption"])}
	if w.checksum, err = chooseChecksum(s, b.root.Bucket, c.endpoint); err != nil {
		return err
	}
	if key := s["aws_sse_kms_key_id"]; key != "" {
		w.kmsKey = &key
	}
	if s["aws_sse_bucket_key_enabled"] != "" {
		w.bucketKey = new(s.on("aws_sse_bucket_key_enabled"))
	}
	if !s.on("aws_skip_signature") {
		if c.Credentials, err = renewAWS(ctx, b); err != nil {
			return err
		}
	}
	b.dynamoDB = sync.OnceValues(func() (*dynamodb.Client, error) { return newDynamoDB(c.Credentials, s, client) })
	b.api, b.parts = w, partRules{least: s3LeastPart, equal: strings.Contains(c.endpoint, "r2.cloudflarestorage.com")}
	if w.client = c.newClient(b.root.Bucket, s, client); c.askRegion {
		c.Region = cmp.Or(w.findRegion(ctx), c.Region)
		w.client = c.newClient(b.root.Bucket, s, client)
	}
	b.blobs, err = s3blob.OpenBucket(ctx, w.client, b.root.Bucket, nil)
	return err
}

func (c s3Config) newClient(bucket string, s settings, client *http.Client) *s3.Client {
	return s3.NewFromConfig(c.Config, func(o *s3.Options) {
		o.HTTPClient, o.Retryer, o.Logger = client, aws.NopRetryer{}, logging.Nop{}
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired // see s3Checksum
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		if c.endpoint != "" {
			o.BaseEndpoint, o.UsePathStyle = &c.endpoint, !s.on("aws_virtual_hosted_style_request")
		}
		if c.endpoint != "" && !o.UsePathStyle {
			// Lance wants the bucket in such an endpoint, and the SDK adds it.
			o.BaseEndpoint = new(strings.Replace(c.endpoint, "://"+bucket+".", "://", 1))
		}
		headers := s.headers()
		if s.on("aws_request_payer") {
			headers.Set("X-Amz-Request-Payer", "requester")
		}
		for name := range headers {
			if strings.HasPrefix(name, "X-Amz-") { // which must be signed
				o.APIOptions = append(o.APIOptions, smithyhttp.SetHeaderValue(name, headers.Get(name)))
			}
		}
	})
}

// s3Failures are codes that the SDK leaves to its caller, and that S3 says to retry.
var s3Failures = map[string]failure{
	"InternalError": transient, "ConditionalRequestConflict": transient, "OperationAborted": transient,
	"BadDigest": transient, "IncompleteBody": transient, "XAmzContentSHA256Mismatch": transient,
	"ServiceUnavailable": throttled,
	"ExpiredToken":       expired, "TokenRefreshRequired": expired, "ExpiredTokenException": expired,
	// A reply to HEAD has no body, so this is all that it says of an expired token.
	"BadRequest": expired,
}

func (*s3API) classify(err error) failure { return classifyAWS(err) }

func classifyAWS(err error) failure {
	if reply, ok := errors.AsType[smithy.APIError](err); ok && s3Failures[reply.ErrorCode()] != final {
		return s3Failures[reply.ErrorCode()]
	}
	switch {
	case retry.IsErrorThrottles(retry.DefaultThrottles).IsErrorThrottle(err).Bool():
		return throttled
	case retry.IsErrorRetryables(retry.DefaultRetryables).IsErrorRetryable(err).Bool():
		return transient
	}
	return final
}

// findRegion asks S3, which names a bucket's region even as it refuses a request.
func (w *s3API) findRegion(ctx context.Context) (region string) {
	// Without an answer, the next request reports the cause.
	_ = w.bucket.send(ctx, request{"look up", "", 0}, func(ctx context.Context) error {
		out, err := w.client.HeadBucket(ctx, &s3.HeadBucketInput{Bucket: w.name})
		if err == nil {
			region = aws.ToString(out.BucketRegion)
		} else if refusal, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && refusal.Response.Response != nil {
			region = refusal.Response.Header.Get("x-amz-bucket-region")
		}
		return err
	})
	return region
}

func (w *s3API) put(ctx context.Context, key string, data []byte, ifAbsent bool) error {
	sum := checksumOf(w.checksum, data)
	in := &s3.PutObjectInput{
		Bucket: w.name, Key: &key, Body: bytes.NewReader(data), ChecksumAlgorithm: w.checksum, ContentMD5: sum.as(""),
		ServerSideEncryption: w.encryption, SSEKMSKeyId: w.kmsKey, BucketKeyEnabled: w.bucketKey,
	}
	in.ChecksumCRC32C, in.ChecksumCRC64NVME, in.ChecksumSHA256 = sum.fields()
	if ifAbsent {
		in.IfNoneMatch = new("*")
	}
	_, err := w.client.PutObject(ctx, in)
	return err
}

func (w *s3API) remove(ctx context.Context, key string) error {
	_, err := w.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: w.name, Key: &key})
	return err
}

// s3Multipart's token is a part's checksum, a space, and its ETag.
type s3Multipart struct {
	*s3API
	key, id *string
}

func (w *s3API) begin(ctx context.Context, key string) (multipart, error) {
	out, err := w.client.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{
		Bucket: w.name, Key: &key, ChecksumAlgorithm: w.checksum,
		ServerSideEncryption: w.encryption, SSEKMSKeyId: w.kmsKey, BucketKeyEnabled: w.bucketKey,
	})
	if err != nil {
		return nil, err
	}
	return &s3Multipart{w, &key, out.UploadId}, nil
}

func (m *s3Multipart) upload(ctx context.Context, part int, data []byte) (string, error) {
	sum := checksumOf(m.checksum, data)
	in := &s3.UploadPartInput{
		Bucket: m.name, Key: m.key, UploadId: m.id, PartNumber: new(int32(part + 1)), Body: bytes.NewReader(data),
		ChecksumAlgorithm: m.checksum, ContentMD5: sum.as(""),
	}
	in.ChecksumCRC32C, in.ChecksumCRC64NVME, in.ChecksumSHA256 = sum.fields()
	out, err := m.client.UploadPart(ctx, in)
	if err != nil {
		return "", err
	}
	return sum.value + " " + aws.ToString(out.ETag), nil
}

func (m *s3Multipart) copy(ctx context.Context, part int, from span) (string, error) {
	in := &s3.UploadPartCopyInput{
		Bucket: m.name, Key: m.key, UploadId: m.id, PartNumber: new(int32(part + 1)),
		CopySource:      new(strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(*m.name + "/" + from.key))),
		CopySourceRange: new(fmt.Sprintf("bytes=%d-%d", from.offset, from.offset+from.size-1)),
	}
	out, err := m.client.UploadPartCopy(ctx, in)
	if err != nil {
		return "", err
	}
	copied := out.CopyPartResult
	if copied == nil {
		return "", errCannotCopy
	}
	sum := cmp.Or(copied.ChecksumCRC32C, copied.ChecksumCRC64NVME, copied.ChecksumSHA256)
	return aws.ToString(sum) + " " + aws.ToString(copied.ETag), nil
}

func (m *s3Multipart) complete(ctx context.Context, tokens []string, size int64) error {
	var parts types.CompletedMultipartUpload
	for i, token := range tokens {
		sum, tag, _ := strings.Cut(token, " ")
		part := types.CompletedPart{PartNumber: new(int32(i + 1)), ETag: &tag}
		part.ChecksumCRC32C, part.ChecksumCRC64NVME, part.ChecksumSHA256 = s3Checksum{m.checksum, sum}.fields()
		parts.Parts = append(parts.Parts, part)
	}
	attempts := 0
	err := m.bucket.send(ctx, request{verbJoin, *m.key, joinAllowance}, func(ctx context.Context) error {
		attempts++
		_, err := m.client.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{
			Bucket: m.name, Key: m.key, UploadId: m.id, MultipartUpload: &parts,
		})
		return err
	})
	// The upload is gone if an attempt whose reply was lost completed it.
	if (errors.Is(err, errUploadGone) || errors.Is(err, fs.ErrNotExist)) && attempts > 1 {
		if info, statErr := m.bucket.Stat(ctx, *m.key); statErr == nil && info.Size == size {
			return nil
		}
	}
	return err
}

func (m *s3Multipart) abort(ctx context.Context) {
	_ = m.bucket.send(ctx, request{"abort", *m.key, 0}, func(ctx context.Context) error {
		_, err := m.client.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: m.name, Key: m.key, UploadId: m.id})
		return err
	})
}
