package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// s3Config is what the options, the environment and the AWS profile say together.
type s3Config struct {
	aws.Config
	// endpoint is empty for S3 itself.
	endpoint string
	// askRegion says that Region is only where to ask for the bucket's own.
	askRegion bool
}

func loadAWSConfig(ctx context.Context, s settings) (aws.Config, error) {
	options := []func(*config.LoadOptions) error{
		config.WithRegion(s["aws_region"]), config.WithDefaultRegion(cmp.Or(s["aws_default_region"], "us-east-1")),
		config.WithSharedConfigProfile(s["aws_profile"]),
	}
	id, key := s["aws_access_key_id"], s["aws_secret_access_key"]
	switch {
	case s.on("aws_skip_signature"):
		options = append(options, config.WithCredentialsProvider(aws.AnonymousCredentials{}))
	case id != "" && key != "":
		options = append(options, config.WithCredentialsProvider(credentials.NewStaticCredentialsProvider(id, key, s["aws_session_token"])))
	case id != "" || key != "":
		return aws.Config{}, errors.New("aws_access_key_id and aws_secret_access_key must be given together")
	}
	return config.LoadDefaultConfig(ctx, options...)
}

func newS3Config(ctx context.Context, s settings) (c s3Config, err error) {
	if c.Config, err = loadAWSConfig(ctx, s); err != nil {
		return c, err
	}
	// Only a client knows of an endpoint in the profile's section for services.
	c.endpoint = cmp.Or(s["aws_endpoint"], aws.ToString(s3.NewFromConfig(c.Config).Options().BaseEndpoint))
	c.askRegion = s["aws_region"] == "" && c.endpoint == ""
	return c, s.checkEncrypted(c.endpoint)
}

// renewAWS loads the configuration for each fetch. That gets past the SDK's cache,
// and finds keys that were replaced in their file.
func renewAWS(ctx context.Context, b *bucket) (aws.CredentialsProvider, error) {
	keys := &renewed[aws.Credentials]{policy: b.retryPolicy}
	keys.fetch = func(ctx context.Context) (found aws.Credentials, expires time.Time, _ error) {
		s, expires, err := b.settings(ctx)
		if err != nil {
			return found, expires, err
		}
		cfg, err := loadAWSConfig(ctx, s)
		if err == nil {
			found, err = cfg.Credentials.Retrieve(ctx)
		}
		if found.CanExpire {
			expires = earlier(expires, found.Expires)
		}
		return found, expires, err
	}
	if _, err := keys.get(ctx); err != nil {
		return nil, fmt.Errorf("found no AWS credentials; for a public bucket, set the storage option aws_skip_signature=true: %w", err)
	}
	b.forgetCredentials = keys.forget
	return aws.CredentialsProviderFunc(keys.get), nil
}
