package store

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"
)

// sender makes the requests of one connection, to a bucket or a namespace.
type sender struct {
	retryPolicy retryPolicy
	pacer       *pacer
	// forgetCredentials has the next request fetch them again.
	forgetCredentials func()
	// hidden are the secrets that were in use last.
	hidden *lru.Cache[string, struct{}]
}

// service is what a sender must know of the other side.
type service interface {
	// classify says what the service's SDK and documentation make of an error.
	classify(err error) failure
	describe(r request) string
	// explain turns the last error into one of ours. The original is not wrapped,
	// because it may hold a secret.
	explain(r request, status int, err error) error
}

func newSender() sender {
	hidden, _ := lru.New[string, struct{}](256)
	return sender{forgetCredentials: func() {}, hidden: hidden}
}

// configure returns the client to send with.
func (s *sender) configure(with settings) (_ *http.Client, err error) {
	if s.retryPolicy, err = newRetryPolicy(with); err != nil {
		return nil, err
	}
	if s.pacer, err = newPacer(with); err != nil {
		return nil, err
	}
	return newHTTPClient(with)
}

func (s *sender) hide(secret string) { s.hidden.Add(secret, struct{}{}) }

var signature = regexp.MustCompile(`(?i)\bsig=[^&\s"]+`)

// redact returns err as one short line without secrets.
func (s *sender) redact(err error) string {
	text, secrets := signature.ReplaceAllString(err.Error(), "sig=[secret]"), s.hidden.Keys()
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) }) // one may hold another
	for _, secret := range secrets {
		text = strings.ReplaceAll(text, secret, "[secret]")
	}
	return fmt.Sprintf("%.600s", strings.Join(strings.Fields(text), " "))
}
