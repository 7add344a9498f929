package store

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"strings"

	"github.com/google/uuid"
	lru "github.com/hashicorp/golang-lru/v2"
)

// secretsOption stands in for the secret options, so that a [Path] can travel
// without them. Its value is an id that only the process which was given
// the secrets knows. Any other process falls back on its own credentials.
const secretsOption = "lancebeam_credentials_id"

const maxSecrets = 4096

// secretsByID has the sets of secrets that were used last.
var secretsByID, _ = lru.New[string, settings](maxSecrets)

// An id begins with idPrefix, and says nothing of its secrets without idKey.
var idPrefix, idKey = uuid.NewString()[:9], uuid.New()

func secretsID(secrets settings) string {
	mac := hmac.New(sha256.New, idKey[:])
	fmt.Fprintf(mac, "%q", secrets) // fmt sorts a map by its keys
	id := fmt.Sprintf("%s%x", idPrefix, mac.Sum(nil)[:16])
	secretsByID.Add(id, secrets)
	return id
}

var errForgotten = fmt.Errorf("this process has been given more than %d sets of credentials since these: open the table again", maxSecrets)

// forgotten reports whether this process was given the options' secrets, and has dropped them.
func forgotten(options map[string]string) bool {
	return strings.HasPrefix(options[secretsOption], idPrefix) && !secretsByID.Contains(options[secretsOption])
}

// withSecrets returns the options as they were given.
func withSecrets(options map[string]string) map[string]string {
	all := WithoutSecrets(options)
	if secrets, known := secretsByID.Get(options[secretsOption]); known {
		all = maps.Clone(secrets)
		maps.Copy(all, options)
		delete(all, secretsOption)
	}
	return all
}

// WithoutSecrets returns a path's options without the id of its secrets, which
// means nothing to a user or to another process. It returns nil for none.
func WithoutSecrets(options map[string]string) map[string]string {
	options = maps.Clone(options)
	if delete(options, secretsOption); len(options) == 0 {
		return nil
	}
	return options
}

var secretsInJSON = regexp.MustCompile(`"` + secretsOption + `":"[0-9a-f-]+"`)

// WithoutSecretsIDs blanks those ids in JSON, so that it is the same in every run.
func WithoutSecretsIDs(json []byte) []byte { return secretsInJSON.ReplaceAll(json, nil) }

// portable returns the options that a path carries. Those of its own store get
// their first names. Those of other stores come along for the job's other
// locations, such as a work folder in a bucket beside a local table.
func portable(own []option, given map[string]string) (map[string]string, error) {
	open, secrets, err := sortOptions(own, given)
	if err != nil {
		return nil, err
	}
	for name, value := range given {
		o, _ := anyOption(name)
		switch _, isOwn := findOption(own, name); {
		case isOwn || o.treatment == ignored:
		case o.treatment&secret != 0:
			secrets[name] = value
		default:
			open[name] = value
		}
	}
	if len(secrets) > 0 {
		open[secretsOption] = secretsID(secrets)
	}
	if len(open) == 0 {
		return nil, nil
	}
	return open, checkEndpoints(open)
}
