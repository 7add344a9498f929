package store

import (
	"bytes"
	"cmp"
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	azblob "github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/sas"
	"github.com/google/uuid"
	"gocloud.dev/blob/azureblob"
)

type azureAPI struct {
	bucket *bucket
	client *container.Client
	// A copy must prove its right to read the source: with a signature made from
	// the account key, with a token, or with the signature in the client's URL.
	hasKey bool
	tokens azcore.TokenCredential
	vended *azureVended
}

// azureAddress interprets "container" and "container@account.dfs.core.windows.net".
func azureAddress(name string, s settings) (account, address string, err error) {
	name, host, _ := strings.Cut(name, "@")
	account, _, _ = strings.Cut(host, ".")
	if account = cmp.Or(account, s["azure_storage_account_name"]); account == "" {
		return "", "", errors.New("set the storage option azure_storage_account_name, or AZURE_STORAGE_ACCOUNT_NAME")
	}
	if !strings.Contains(host, ".") {
		host = account + ".blob.core.windows.net"
	}
	endpoint := cmp.Or(s["azure_storage_endpoint"], "https://"+strings.Replace(host, ".dfs.", ".blob.", 1))
	return account, strings.TrimSuffix(endpoint, "/") + "/" + name, nil
}

func connectAzure(ctx context.Context, b *bucket, s settings, client *http.Client) error {
	account, address, err := azureAddress(b.root.Bucket, s)
	if err != nil {
		return err
	}
	options := &container.ClientOptions{ClientOptions: azcore.ClientOptions{
		Transport: client, Retry: policy.RetryOptions{MaxRetries: -1}, InsecureAllowCredentialWithHTTP: s.on("allow_http"),
		PerCallPolicies: []policy.Policy{azureHeaders(s.headers())},
	}}
	w := &azureAPI{bucket: b}
	switch key, signed := s["azure_storage_account_key"], s["azure_storage_sas_key"]; {
	case s.on("azure_skip_signature"):
		w.client, err = container.NewClientWithNoCredential(address, options)
	case key != "":
		var credential *container.SharedKeyCredential
		if credential, err = container.NewSharedKeyCredential(account, key); err == nil {
			w.hasKey = true
			w.client, err = container.NewClientWithSharedKeyCredential(address, credential, options)
		}
	case b.isVended() && signed+s["azure_storage_token"] != "":
		w.vended = &azureVended{&renewed[settings]{policy: b.retryPolicy, fetch: b.settings}}
		options.PerRetryPolicies, b.forgetCredentials = []policy.Policy{w.vended}, w.vended.forget
		w.client, err = container.NewClientWithNoCredential(address, options)
	case signed != "":
		w.client, err = container.NewClientWithNoCredential(address+"?"+strings.TrimPrefix(signed, "?"), options)
	default:
		if w.tokens, err = azureTokens(s); err == nil {
			w.client, err = container.NewClient(address, w.tokens, options)
		}
	}
	if err != nil {
		return err
	}
	b.api, b.reserved = w, "\\\"#%?\x7f"
	b.blobs, err = azureblob.OpenBucket(ctx, w.client, nil)
	return err
}

// azureHeaders adds those of the user's headers that must be signed.
type azureHeaders http.Header

func (h azureHeaders) Do(request *policy.Request) (*http.Response, error) {
	for name, values := range h {
		if strings.HasPrefix(name, "X-Ms-") {
			request.Raw().Header[name] = values
		}
	}
	return request.Next()
}

// classify adds to the statuses that azcore retries, all of which failureOfStatus has.
// azcore renews tokens ahead of time, and drops one that was refused.
func (w *azureAPI) classify(err error) failure {
	if fetch, ok := errors.AsType[*azidentity.AuthenticationFailedError](err); ok {
		if fetch.RawResponse == nil {
			return failureOfIssuer(0)
		}
		return failureOfIssuer(fetch.RawResponse.StatusCode)
	}
	if bloberror.HasCode(err, bloberror.MD5Mismatch) {
		return transient
	} else if w.vended != nil && bloberror.HasCode(err, bloberror.AuthenticationFailed) {
		return expired
	}
	return final
}

func azureTokens(s settings) (azcore.TokenCredential, error) {
	tenant, id := s["azure_storage_tenant_id"], s["azure_storage_client_id"]
	switch {
	case s["azure_storage_token"] != "":
		return fixedToken(s["azure_storage_token"]), nil
	case s["azure_storage_client_secret"] != "":
		return azidentity.NewClientSecretCredential(tenant, id, s["azure_storage_client_secret"], nil)
	case s["azure_federated_token_file"] != "":
		return azidentity.NewWorkloadIdentityCredential(&azidentity.WorkloadIdentityCredentialOptions{
			TenantID: tenant, ClientID: id, TokenFilePath: s["azure_federated_token_file"],
		})
	case s.on("azure_use_azure_cli"):
		return azidentity.NewAzureCLICredential(nil)
	case id != "":
		return azidentity.NewManagedIdentityCredential(&azidentity.ManagedIdentityCredentialOptions{ID: azidentity.ClientID(id)})
	}
	return azidentity.NewDefaultAzureCredential(nil)
}

type fixedToken string

func (t fixedToken) GetToken(context.Context, policy.TokenRequestOptions) (azcore.AccessToken, error) {
	return azcore.AccessToken{Token: string(t), ExpiresOn: time.Now().Add(time.Hour)}, nil
}

func (w *azureAPI) put(ctx context.Context, key string, data []byte, ifAbsent bool) error {
	options := blockblob.UploadOptions{TransactionalValidation: azureChecksum(data)}
	if ifAbsent {
		options.AccessConditions = &azblob.AccessConditions{
			ModifiedAccessConditions: &azblob.ModifiedAccessConditions{IfNoneMatch: new(azcore.ETagAny)},
		}
	}
	_, err := w.client.NewBlockBlobClient(key).Upload(ctx, streaming.NopCloser(bytes.NewReader(data)), &options)
	return err
}

func azureChecksum(data []byte) azblob.TransferValidationType {
	sum := md5.Sum(data)
	return azblob.TransferValidationTypeMD5(sum[:])
}

func (w *azureAPI) remove(ctx context.Context, key string) error {
	_, err := w.client.NewBlobClient(key).Delete(ctx, nil)
	if bloberror.HasCode(err, "DirectoryIsNotEmpty") { // it stays, as it would in any other bucket
		return nil
	}
	return err
}

// azureMultipart stages blocks, whose ids are the tokens.
type azureMultipart struct {
	*azureAPI
	key, id string
	blob    *blockblob.Client
}

func (w *azureAPI) begin(_ context.Context, key string) (multipart, error) {
	return &azureMultipart{w, key, uuid.NewString(), w.client.NewBlockBlobClient(key)}, nil
}

func (m *azureMultipart) blockID(part int) string {
	return base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%s%06d", m.id, part))
}

func (m *azureMultipart) upload(ctx context.Context, part int, data []byte) (string, error) {
	options := &blockblob.StageBlockOptions{TransactionalValidation: azureChecksum(data)}
	_, err := m.blob.StageBlock(ctx, m.blockID(part), streaming.NopCloser(bytes.NewReader(data)), options)
	return m.blockID(part), err
}

func (m *azureMultipart) copy(ctx context.Context, part int, from span) (_ string, err error) {
	source := m.client.NewBlobClient(from.key)
	address := source.URL()
	options := &blockblob.StageBlockFromURLOptions{Range: azblob.HTTPRange{Offset: from.offset, Count: from.size}}
	if m.hasKey {
		address, err = source.GetSASURL(sas.BlobPermissions{Read: true}, time.Now().Add(time.Hour), nil)
	} else if m.vended != nil {
		var query, authorization string
		if query, authorization, err = m.vended.sign(ctx, ""); query != "" {
			address += "?" + query
		} else {
			options.CopySourceAuthorization = &authorization
		}
	} else if m.tokens != nil {
		var token azcore.AccessToken
		token, err = m.tokens.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{"https://storage.azure.com/.default"}})
		options.CopySourceAuthorization = new("Bearer " + token.Token)
	}
	if err == nil {
		_, err = m.blob.StageBlockFromURL(ctx, m.blockID(part), address, options)
	}
	// A firewall can keep an account from reading its own blobs.
	if bloberror.HasCode(err, bloberror.CannotVerifyCopySource, "APINotImplemented") {
		err = errCannotCopy
	}
	return m.blockID(part), err
}

func (m *azureMultipart) complete(ctx context.Context, ids []string, _ int64) error {
	return m.bucket.send(ctx, request{verbJoin, m.key, joinAllowance}, func(ctx context.Context) error {
		_, err := m.blob.CommitBlockList(ctx, ids, nil)
		return err
	})
}

// abort has nothing to call: Azure drops blocks that stay uncommitted for a week.
func (*azureMultipart) abort(context.Context) {}
