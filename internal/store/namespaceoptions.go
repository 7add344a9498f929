package store

import (
	"bufio"
	"errors"
	"maps"
	"net/textproto"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/lancebeam/lancebeam/internal/base/dotted"
)

// NamespacePrefix makes a storage option of a REST namespace's property.
const NamespacePrefix = "namespace."

// HeadersVariable holds a namespace's headers, one "Name: value" to a line. It is how
// they reach a worker, since they are secrets.
const HeadersVariable = "LANCEBEAM_NAMESPACE_HEADERS"

// These options say where a table came from. They travel with its paths in place of the
// credentials, which each process asks the namespace for.
const (
	namespaceOption = "lancebeam_namespace"
	tableOption     = "lancebeam_namespace_table"
	// locationOption is the table's folder. Other paths of a job inherit the options,
	// and the namespace has no say over those.
	locationOption = "lancebeam_namespace_location"
	managedOption  = "lancebeam_namespace_manages_versions"
	// baseOption is the id of the table's base path that a path is in.
	baseOption = "lancebeam_namespace_base"
)

var namespaceOptions = []option{
	{public, namespaceOption}, {public, tableOption}, {public, locationOption}, {public, managedOption}, {public, baseOption},
	{secret, NamespacePrefix + headerPrefix + "*"},
	{secret, NamespacePrefix + "header.*"},
	{public, NamespacePrefix + "delimiter"},
	{public, NamespacePrefix + "tls.ssl_ca_cert"},
	{public, NamespacePrefix + "tls.cert_file"},
	{public, NamespacePrefix + "tls.key_file"},
}

// namespaceSettings leaves out a store's headers and proxy, which are not the namespace's.
func namespaceSettings(options map[string]string) (settings, error) {
	options = withSecrets(options)
	common, _, err := sortOptions(commonOptions, options)
	if err != nil {
		return nil, err
	}
	s := settings{}
	for _, name := range []string{"timeout", "connect_timeout", "client_max_retries", "client_retry_timeout"} {
		s[name] = common[name]
	}
	text := strings.TrimSpace(os.Getenv(HeadersVariable)) + "\n\n"
	headers, err := textproto.NewReader(bufio.NewReader(strings.NewReader(text))).ReadMIMEHeader()
	if err != nil { // which would repeat the line
		return nil, errors.New(HeadersVariable + ` must hold lines of the form "Name: value"`)
	}
	for name := range headers {
		s[headerPrefix+strings.ToLower(name)] = headers.Get(name)
	}
	for name, value := range options {
		if name, ok := strings.CutPrefix(strings.ToLower(name), NamespacePrefix); ok {
			if header, ok := strings.CutPrefix(name, "header."); ok {
				name = headerPrefix + header
			}
			s[name] = value
		}
	}
	return s, nil
}

// Options returns the options with which to open the table that d describes.
func (n *Namespace) Options(id []string, d Description, given map[string]string) (map[string]string, error) {
	root, err := Parse(d.Location, nil)
	if err != nil {
		return nil, err
	} else if !schemePrefix.MatchString(d.Location) && !filepath.IsAbs(d.Location) {
		return nil, errors.New("the location is a relative path")
	}
	options := withoutNamespace(given)
	options[namespaceOption], options[tableOption], options[locationOption] = n.url, dotted.Join(id), root.address()
	options[managedOption] = strconv.FormatBool(d.ManagesVersions)
	return options, nil
}

func withoutNamespace(given map[string]string) map[string]string {
	options := map[string]string{}
	maps.Copy(options, given)
	maps.DeleteFunc(options, func(name, _ string) bool { return strings.HasPrefix(name, namespaceOption) })
	return options
}

// NamespaceOf returns the REST namespace and the name that a table's options came
// from, if any, and the options that the user gave.
func NamespaceOf(options map[string]string) (address, table string, given map[string]string) {
	return options[namespaceOption], options[tableOption], withoutNamespace(options)
}

// inTable returns p's name in the folder of the namespace's table, if it is there.
func (p Path) inTable() (name string, ok bool) {
	if p.Options[namespaceOption] == "" {
		return "", false
	}
	name, ok = strings.CutPrefix(p.address()+"/", strings.TrimSuffix(p.Options[locationOption], "/")+"/")
	return strings.TrimSuffix(name, "/"), ok
}

// access returns the options that decide how p is reached.
func (p Path) access() map[string]string {
	if _, ok := p.inTable(); ok || p.Options[namespaceOption] == "" || p.Options[baseOption] != "" {
		return p.Options
	}
	return withoutNamespace(p.Options)
}
