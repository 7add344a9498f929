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

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go/logging"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"gocloud.dev/blob/s3blob"
)

const s3LeastPart = 5 << 20

type s3Writes struct {
	bucket     *bucket
	client     *s3.Client
	name       *string
	encryption types.ServerSideEncryption
	kmsKey     *string
}

func connectS3(ctx context.Context, b *bucket, s settings, client *http.Client) error {
	cfg, err := awsConfig(ctx, s)
	if err != nil {
		return err
	}
	endpoint := s["aws_endpoint"]
	configure := func(o *s3.Options) {
		o.HTTPClient, o.Retryer, o.Logger = client, aws.NopRetryer{}, logging.Nop{}
		// Many stores that speak S3 reject the SDK's optional checksums.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		if endpoint != "" {
			o.BaseEndpoint, o.UsePathStyle = &endpoint, !s.on("aws_virtual_hosted_style_request")
		}
		if endpoint != "" && !o.UsePathStyle {
			// Lance wants the bucket in such an endpoint, and the SDK adds it.
			o.BaseEndpoint = new(strings.Replace(endpoint, "://"+b.root.Bucket+".", "://", 1))
		}
		if s.on("aws_request_payer") {
			o.APIOptions = append(o.APIOptions, smithyhttp.SetHeaderValue("x-amz-request-payer", "requester"))
		}
	}
	w := &s3Writes{bucket: b, client: s3.NewFromConfig(cfg, configure), name: &b.root.Bucket,
		encryption: types.ServerSideEncryption(s["aws_server_side_encryption"])}
	if s["aws_region"] == "" && cfg.BaseEndpoint == nil && endpoint == "" {
		cfg.Region = cmp.Or(w.findRegion(ctx), cfg.Region)
		w.client = s3.NewFromConfig(cfg, configure)
	}
	if key := s["aws_sse_kms_key_id"]; key != "" {
		w.kmsKey = &key
	}
	b.writes, b.parts = w, partRules{least: s3LeastPart, equal: strings.Contains(endpoint, "r2.cloudflarestorage.com")}
	b.blobs, err = s3blob.OpenBucket(ctx, w.client, b.root.Bucket, nil)
	return err
}

func awsConfig(ctx context.Context, s settings) (aws.Config, error) {
	options := []func(*config.LoadOptions) error{config.WithRegion(s["aws_region"]), config.WithSharedConfigProfile(s["aws_profile"])}
	id, key := s["aws_access_key_id"], s["aws_secret_access_key"]
	switch {
	case s.on("aws_skip_signature"):
		options = append(options, config.WithCredentialsProvider(aws.AnonymousCredentials{}))
	case id != "" && key != "":
		options = append(options, config.WithCredentialsProvider(credentials.NewStaticCredentialsProvider(id, key, s["aws_session_token"])))
	case id != "" || key != "":
		return aws.Config{}, errors.New("aws_access_key_id and aws_secret_access_key must be given together")
	}
	cfg, err := config.LoadDefaultConfig(ctx, append(options, config.WithDefaultRegion("us-east-1"))...)
	if err != nil || s.on("aws_skip_signature") {
		return cfg, err
	}
	if _, err := cfg.Credentials.Retrieve(ctx); err != nil {
		return cfg, fmt.Errorf("found no AWS credentials; for a public bucket, set the storage option aws_skip_signature=true: %w", err)
	}
	return cfg, nil
}

// findRegion asks S3, which names a bucket's region even as it refuses a request.
func (w *s3Writes) findRegion(ctx context.Context) (region string) {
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

func (w *s3Writes) put(ctx context.Context, key string, data []byte, ifAbsent bool) error {
	in := &s3.PutObjectInput{Bucket: w.name, Key: &key, Body: bytes.NewReader(data), ServerSideEncryption: w.encryption, SSEKMSKeyId: w.kmsKey}
	if ifAbsent {
		in.IfNoneMatch = new("*")
	}
	_, err := w.client.PutObject(ctx, in)
	return err
}

type s3Multipart struct {
	*s3Writes
	key, id *string
}

func (w *s3Writes) begin(ctx context.Context, key string) (multipart, error) {
	out, err := w.client.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{
		Bucket: w.name, Key: &key, ServerSideEncryption: w.encryption, SSEKMSKeyId: w.kmsKey,
	})
	if err != nil {
		return nil, err
	}
	return &s3Multipart{w, &key, out.UploadId}, nil
}

func (m *s3Multipart) upload(ctx context.Context, part int, data []byte) (string, error) {
	out, err := m.client.UploadPart(ctx, &s3.UploadPartInput{
		Bucket: m.name, Key: m.key, UploadId: m.id, PartNumber: new(int32(part + 1)), Body: bytes.NewReader(data),
	})
	if err != nil {
		return "", err
	}
	return aws.ToString(out.ETag), nil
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
	if out.CopyPartResult == nil {
		return "", errCannotCopy
	}
	return aws.ToString(out.CopyPartResult.ETag), nil
}

func (m *s3Multipart) complete(ctx context.Context, tokens []string, size int64) error {
	var parts types.CompletedMultipartUpload
	for i, token := range tokens {
		parts.Parts = append(parts.Parts, types.CompletedPart{PartNumber: new(int32(i + 1)), ETag: &token})
	}
	attempts := 0
	err := m.bucket.send(ctx, request{"write", *m.key, joinAllowance}, func(ctx context.Context) error {
		attempts++
		_, err := m.client.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{
			Bucket: m.name, Key: m.key, UploadId: m.id, MultipartUpload: &parts,
		})
		return err
	})
	// The upload is gone if an attempt whose reply was lost completed it.
	if errors.Is(err, fs.ErrNotExist) && attempts > 1 {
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
