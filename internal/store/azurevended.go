package store

import (
	"context"
	"net/http"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
)

// azureVended signs each request with the SAS or the token that a namespace gave last.
// The SDK's clients hold a SAS for life.
type azureVended struct{ *renewed[settings] }

// sign returns a query with the SAS added, and the Authorization header for a token.
func (v azureVended) sign(ctx context.Context, query string) (_, authorization string, _ error) {
	s, err := v.get(ctx)
	if signature := strings.TrimPrefix(s["azure_storage_sas_key"], "?"); err != nil || signature != "" {
		return strings.TrimPrefix(query+"&"+signature, "&"), "", err
	}
	return query, "Bearer " + s["azure_storage_token"], nil
}

func (v azureVended) Do(request *policy.Request) (*http.Response, error) {
	raw := request.Raw()
	query, authorization, err := v.sign(raw.Context(), raw.URL.RawQuery)
	if err != nil {
		return nil, err
	}
	if raw.URL.RawQuery = query; authorization != "" {
		raw.Header.Set("Authorization", authorization)
	}
	return request.Next()
}
