package store

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/lancebeam/lancebeam/internal/base/dotted"
	"github.com/lancebeam/lancebeam/internal/base/errclass"
)

// maxReply bounds a namespace's reply, which may list a million tables.
const maxReply = 64 << 20

// Namespace is a client of a Lance REST namespace.
type Namespace struct {
	sender
	url, delimiter string
	client         *http.Client
}

var namespaces, _ = lru.New[string, *Namespace](64)

// OpenNamespace makes no request. Of the options, it takes those that begin with
// [NamespacePrefix], and those for the timeouts and retries of all stores.
func OpenNamespace(address string, options map[string]string) (*Namespace, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.User != nil || strings.ContainsAny(address, "?#") {
		return nil, errors.New("the URL of a namespace must have a host, and no credentials or query")
	}
	if err := checkOptionNames(options); err != nil {
		return nil, err
	} else if forgotten(options) {
		return nil, errForgotten
	}
	s, err := namespaceSettings(options)
	if err != nil {
		return nil, err
	}
	key := fmt.Sprintf("%q %q", address, s)
	if n, known := namespaces.Get(key); known {
		return n, nil
	}
	n := &Namespace{sender: newSender(), url: strings.TrimRight(address, "/"), delimiter: cmp.Or(s["delimiter"], "$")}
	if n.client, err = n.configure(s); err != nil {
		return nil, fmt.Errorf("namespace %s: %w", n, err)
	}
	for _, values := range s.headers() {
		// A server may repeat a token without its scheme.
		if token := values[0][strings.LastIndex(values[0], " ")+1:]; len(token) > 4 {
			n.hide(token)
		}
	}
	namespaces.Add(key, n)
	return n, nil
}

func (n *Namespace) String() string { return n.url }

// Description is what a namespace says of a table.
type Description struct {
	Location        string            `json:"location"`
	StorageOptions  map[string]string `json:"storage_options"`
	ManagesVersions bool              `json:"managed_versioning"`
}

// Describe gives [errclass.ErrNotFound] for a table that the namespace does not have.
func (n *Namespace) Describe(ctx context.Context, id []string) (d Description, err error) {
	err = n.call(ctx, "describe table", id, "table/%s/describe", nil, map[string]any{"vend_credentials": true}, &d)
	if err == nil && d.Location == "" {
		err = fmt.Errorf("namespace %s gives no location for table %s", n, dotted.Join(id))
	}
	return d, err
}

// Tables returns the names of the tables right under parent. It gives
// [errclass.ErrUnsupported] where the server allows none at that level.
func (n *Namespace) Tables(ctx context.Context, parent []string) ([]string, error) {
	return n.list(ctx, "list the tables of", parent, "namespace/%s/table/list")
}

// Children is [Namespace.Tables] for the namespaces under parent.
func (n *Namespace) Children(ctx context.Context, parent []string) ([]string, error) {
	return n.list(ctx, "list the namespaces of", parent, "namespace/%s/list")
}

func (n *Namespace) list(ctx context.Context, verb string, parent []string, route string) (names []string, _ error) {
	query, seen := url.Values{}, map[string]bool{}
	for {
		var page struct {
			Tables, Namespaces []string
			Token              string `json:"page_token"`
		}
		if err := n.call(ctx, verb, parent, route, query, nil, &page); err != nil {
			return nil, err
		}
		if names = append(append(names, page.Tables...), page.Namespaces...); page.Token == "" {
			return names, nil
		} else if seen[page.Token] {
			return nil, fmt.Errorf("%s: the server gave one page twice", n.describe(request{verb: verb, key: dotted.Join(parent)}))
		}
		seen[page.Token] = true
		query.Set("page_token", page.Token)
	}
}

// call sends body by POST, or without one a GET. The route has %s for the id.
func (n *Namespace) call(ctx context.Context, verb string, id []string, route string, query url.Values, body map[string]any, reply any) error {
	r := request{verb: verb, key: dotted.Join(id)}
	if slices.ContainsFunc(id, func(name string) bool { return strings.Contains(name, n.delimiter) }) {
		return fmt.Errorf("%s: a name holds the delimiter %q, so set the namespace option delimiter to another", n.describe(r), n.delimiter)
	}
	all := url.Values{"delimiter": {n.delimiter}}
	maps.Copy(all, query)
	address := n.url + "/v1/" + fmt.Sprintf(route, url.PathEscape(cmp.Or(strings.Join(id, n.delimiter), n.delimiter))) + "?" + all.Encode()
	method, data := http.MethodGet, []byte(nil)
	if body != nil {
		body["id"] = id
		var err error
		if data, err = json.Marshal(body); err != nil {
			return err
		}
		method = http.MethodPost
	}
	return n.sendTo(ctx, n, r, func(ctx context.Context) error { return n.exchange(ctx, method, address, data, reply) })
}

func (n *Namespace) exchange(ctx context.Context, method, address string, body []byte, reply any) error {
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := n.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	decoder := json.NewDecoder(io.LimitReader(response.Body, maxReply))
	if response.StatusCode/100 != 2 {
		var refusal struct{ Error string }
		_ = decoder.Decode(&refusal) // a proxy's is not JSON
		return errors.New(strings.TrimSuffix(response.Status+": "+refusal.Error, ": "))
	}
	if err := decoder.Decode(reply); err != nil {
		return fmt.Errorf("the reply is not that of a Lance namespace: %w", err)
	}
	return nil
}

func (*Namespace) classify(error) failure { return final }

func (n *Namespace) describe(r request) string {
	return fmt.Sprintf("%s %s in namespace %s", r.verb, cmp.Or(r.key, "the root"), n)
}

func (n *Namespace) explain(_ request, status int, err error) error {
	class := errclass.ErrTransient
	switch status {
	case http.StatusNotFound:
		class = errclass.ErrNotFound
	case http.StatusConflict:
		class = fs.ErrExist
	case http.StatusUnauthorized, http.StatusForbidden:
		class = fs.ErrPermission
	case http.StatusBadRequest, http.StatusNotAcceptable, http.StatusNotImplemented:
		return errclass.Mark(errclass.Mark(errors.New(n.redact(err)), errclass.ErrUnsupported), class)
	}
	return errclass.Mark(errors.New(n.redact(err)), class)
}
