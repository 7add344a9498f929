package store

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// Counts is the traffic with object stores, retries included.
type Counts struct {
	Requests, BytesRead, BytesWritten int64
}

var traffic struct{ requests, read, written atomic.Int64 }

// Traffic returns the counts of this process so far. Local files are not in them.
func Traffic() Counts {
	return Counts{traffic.requests.Load(), traffic.read.Load(), traffic.written.Load()}
}

// outcome is what the wire showed of one attempt. The three SDKs report errors in
// three ways, and gocloud takes some refusals for missing files, so errors are
// judged by this instead.
type outcome struct {
	status atomic.Int32
	// broken is a connection that failed, and unreachable one that would fail again.
	broken, unreachable atomic.Bool
	// retryAfter is the seconds that the store asked for.
	retryAfter atomic.Int32

	// watchdog cancels the attempt after patience without progress.
	watchdog *time.Timer
	patience time.Duration
	moved    atomic.Int64
}

// leastProgress keeps a trickle of bytes from passing for progress.
const leastProgress = 4 << 10

func (o *outcome) advance(bytes int64) {
	if moved := o.moved.Add(bytes); moved/leastProgress > (moved-bytes)/leastProgress && o.watchdog != nil {
		o.watchdog.Reset(o.patience)
	}
}

type outcomeKey struct{}

// transport adds the user's headers, counts traffic, and fills in the outcome in a
// request's context.
type transport struct {
	http.RoundTripper
	headers http.Header
}

const headerPrefix = "headers."

// header matches a name and a value, with a newline between them.
var header = regexp.MustCompile(`^[\w!#$%&'*+.^|~-]+\n[^\x00-\x08\x0a-\x1f\x7f]*$`)

func (s settings) headers() http.Header {
	headers := http.Header{}
	for name, value := range s {
		if name, ok := strings.CutPrefix(name, headerPrefix); ok {
			headers.Set(name, value)
		}
	}
	return headers
}

func newHTTPClient(s settings) (*http.Client, error) {
	connectTimeout, err := s.duration("connect_timeout", 10*time.Second)
	if err != nil {
		return nil, err
	}
	tlsConfig, err := newTLSConfig(s)
	if err != nil {
		return nil, err
	}
	t := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSClientConfig:     tlsConfig,
		TLSHandshakeTimeout: connectTimeout,
		MaxIdleConnsPerHost: 256,
		IdleConnTimeout:     15 * time.Second,
		DisableCompression:  true,
	}
	if s["proxy_url"] != "" {
		proxy, err := url.Parse(s["proxy_url"])
		if err != nil {
			return nil, errors.New(`storage option "proxy_url" is not a URL`)
		}
		t.Proxy = http.ProxyURL(proxy)
	}
	headers := s.headers()
	for name := range headers {
		if !header.MatchString(name + "\n" + headers.Get(name)) {
			return nil, fmt.Errorf("storage option %q is not a valid HTTP header", headerPrefix+strings.ToLower(name))
		}
	}
	// A redirect would turn a PUT into a GET that succeeds.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &http.Client{Transport: transport{t, headers}, CheckRedirect: stay}, nil
}

// newTLSConfig also takes the files of a namespace's settings.
func newTLSConfig(s settings) (*tls.Config, error) {
	config := &tls.Config{InsecureSkipVerify: s.on("allow_invalid_certificates")}
	if file := s["tls.ssl_ca_cert"]; file != "" {
		data, err := os.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("tls.ssl_ca_cert: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(data) {
			return nil, fmt.Errorf("tls.ssl_ca_cert: %s holds no certificate in PEM", file)
		}
	}
	if s["tls.cert_file"]+s["tls.key_file"] != "" {
		certificate, err := tls.LoadX509KeyPair(s["tls.cert_file"], s["tls.key_file"])
		if err != nil {
			return nil, fmt.Errorf("tls.cert_file and tls.key_file: %w", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return config, nil
}

// duration reads plain seconds, or a value such as "30s" or "1m 30s".
func (s settings) duration(name string, fallback time.Duration) (time.Duration, error) {
	text := strings.ReplaceAll(s[name], " ", "")
	if text == "" {
		return fallback, nil
	}
	if _, err := strconv.Atoi(text); err == nil {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	if err != nil || d <= 0 {
		return 0, fmt.Errorf("storage option %q must be a duration such as 30s, not %q", name, s[name])
	}
	return d, nil
}

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	o := outcomeOf(request.Context())
	traffic.requests.Add(1)
	request = request.Clone(request.Context())
	for name, values := range t.headers {
		if request.Header[name] == nil {
			request.Header[name] = values
		}
	}
	if request.Body != nil && request.Body != http.NoBody {
		request.Body = &countedBody{request.Body, &traffic.written, o}
	}
	response, err := t.RoundTripper.RoundTrip(request)
	if err != nil {
		o.status.Store(0)
		o.broken.Store(true)
		o.unreachable.Store(isPermanent(err))
		return nil, err
	}
	o.status.Store(int32(response.StatusCode))
	o.broken.Store(false)
	o.advance(leastProgress)
	if seconds, err := strconv.ParseInt(response.Header.Get("Retry-After"), 10, 32); err == nil {
		o.retryAfter.Store(int32(seconds))
	}
	response.Body = &countedBody{response.Body, &traffic.read, o}
	return response, nil
}

func outcomeOf(ctx context.Context) *outcome {
	if o, ok := ctx.Value(outcomeKey{}).(*outcome); ok {
		return o
	}
	return new(outcome)
}

func isPermanent(err error) bool {
	var dns *net.DNSError
	var certificate *tls.CertificateVerificationError
	return errors.As(err, &dns) && dns.IsNotFound || errors.As(err, &certificate) || errors.As(err, new(tls.RecordHeaderError))
}

type countedBody struct {
	io.ReadCloser
	bytes   *atomic.Int64
	outcome *outcome
}

func (b *countedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.bytes.Add(int64(n))
	b.outcome.advance(int64(n))
	if err != nil && err != io.EOF {
		b.outcome.broken.Store(true)
	}
	return n, err
}
