package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"regexp"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
)

const dynamoDBQuery = "?ddbTableName="

var dynamoDBURI = regexp.MustCompile(`^([^?]*)\?ddbTableName=([\w.-]+)$`)

// dynamoDBPath parses what follows s3+ddb://.
func dynamoDBPath(rest string, options map[string]string) (Path, error) {
	match := dynamoDBURI.FindStringSubmatch(rest)
	if match == nil {
		return Path{}, errors.New("an s3+ddb:// URI must end in " + dynamoDBQuery + "NAME, which names its DynamoDB table")
	}
	p, err := bucketPath("s3", match[1], options)
	p.DynamoDBTable = match[2]
	return p, err
}

// newDynamoDB follows Lance in where it looks, since another place would hold other
// commits: the SDK's settings for endpoints do not count, nor does the bucket's region.
func newDynamoDB(credentials aws.CredentialsProvider, s settings, client *http.Client) (*dynamodb.Client, error) {
	o := dynamodb.Options{
		Region: cmp.Or(s["aws_region"], s["aws_default_region"]), Credentials: credentials,
		HTTPClient: client, Retryer: aws.NopRetryer{}, Logger: logging.Nop{},
	}
	if o.Region == "" {
		return nil, errors.New("s3+ddb:// needs the region of its DynamoDB table: set the storage option aws_region, or AWS_REGION")
	}
	if endpoint := cmp.Or(s["dynamodb_endpoint"], os.Getenv("DYNAMODB_ENDPOINT")); endpoint != "" {
		if err := cmp.Or(checkEndpoints(settings{"dynamodb_endpoint": endpoint}), s.checkEncrypted(endpoint)); err != nil {
			return nil, err
		}
		o.BaseEndpoint = &endpoint
	}
	return dynamodb.New(o), nil
}

// dynamoDB has an item for each version, keyed by the table's folder and the number.
type dynamoDB struct{ root Path }

type item = map[string]types.AttributeValue

func text(value string) types.AttributeValue { return &types.AttributeValueMemberS{Value: value} }
func number(value any) types.AttributeValue {
	return &types.AttributeValueMemberN{Value: fmt.Sprint(value)}
}

func (d dynamoDB) send(ctx context.Context, verb string, op func(context.Context, *dynamodb.Client) error) error {
	b, err := openBucket(ctx, d.root)
	if err != nil {
		return err
	}
	client, err := b.dynamoDB()
	if err != nil {
		return err
	}
	return b.sendTo(ctx, dynamoDBService{&b.sender, d.root}, request{verb: verb}, func(ctx context.Context) error { return op(ctx, client) })
}

func (d dynamoDB) Latest(ctx context.Context) (latest Record, err error) {
	var items []item
	err = d.send(ctx, "look up the newest version of", func(ctx context.Context, client *dynamodb.Client) error {
		out, err := client.Query(ctx, &dynamodb.QueryInput{
			TableName: &d.root.DynamoDBTable, ConsistentRead: new(true), ScanIndexForward: new(false), Limit: new(int32(1)),
			KeyConditionExpression: new("base_uri = :folder"), ExpressionAttributeValues: item{":folder": text(d.root.Key)},
		})
		if err == nil {
			items = out.Items
		}
		return err
	})
	if err != nil || len(items) == 0 {
		return latest, err
	}
	version, isNumber := items[0]["version"].(*types.AttributeValueMemberN)
	key, isText := items[0]["path"].(*types.AttributeValueMemberS)
	if !isNumber || !isText {
		return latest, fmt.Errorf("DynamoDB table %s is not Lance's: an item lacks the number version or the string path", d.root.DynamoDBTable)
	}
	latest.Key = key.Value
	latest.Version, err = strconv.ParseUint(version.Value, 10, 64)
	return latest, err
}

func (d dynamoDB) put(ctx context.Context, verb string, r Record, condition string) error {
	return d.send(ctx, verb, func(ctx context.Context, client *dynamodb.Client) error {
		_, err := client.PutItem(ctx, &dynamodb.PutItemInput{
			TableName: &d.root.DynamoDBTable, ConditionExpression: new(condition + "(base_uri)"),
			Item: item{
				"base_uri": text(d.root.Key), "version": number(r.Version),
				"path": text(r.Key), "size": number(r.Size), "committer": text("lancebeam"),
			},
		})
		return err
	})
}

func (d dynamoDB) Create(ctx context.Context, staged Record) (Record, error) {
	return staged, d.put(ctx, "create a version of", staged, "attribute_not_exists")
}

func (d dynamoDB) Finalize(ctx context.Context, final Record) (bool, error) {
	err := d.put(ctx, "finalize a version of", final, "attribute_exists")
	return err == nil, err
}

type dynamoDBService struct {
	*sender
	root Path
}

func (dynamoDBService) classify(err error) failure { return classifyAWS(err) }

func (s dynamoDBService) describe(r request) string {
	return fmt.Sprintf("%s %s in DynamoDB table %s", r.verb, s.root.address(), s.root.DynamoDBTable)
}

func (s dynamoDBService) explain(_ request, _ int, err error) error {
	class := errclass.ErrTransient
	if reply, ok := errors.AsType[smithy.APIError](err); ok {
		switch reply.ErrorCode() {
		case "ConditionalCheckFailedException":
			class = fs.ErrExist
		case "AccessDeniedException", "UnrecognizedClientException", "ExpiredTokenException":
			class = fs.ErrPermission
		}
	}
	return errclass.Mark(errors.New(s.redact(err)), class)
}
