// Package objectstore starts object stores for tests. Each listens on loopback
// only, takes dummy credentials, and ends with the test that started it.
package objectstore

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/store"
	"github.com/lancebeam/lancebeam/internal/testutil/pylance"
)

// BucketName is the name of every server's one bucket.
const BucketName = "tables"

const (
	loopback     = "127.0.0.1"
	startTimeout = 90 * time.Second
)

// Bucket is an empty bucket. Lance takes the same URI and options.
type Bucket struct {
	URI     string
	Options map[string]string
}

// Path returns the top of the bucket.
func (b Bucket) Path(t testing.TB) store.Path {
	p, err := store.Parse(b.URI, b.Options)
	require.NoError(t, err)
	return p
}

func s3Bucket(endpoint string) Bucket {
	return Bucket{"s3://" + BucketName, map[string]string{
		"aws_endpoint": endpoint, "allow_http": "true", "aws_region": "us-east-1",
		"aws_access_key_id": "dummy-id", "aws_secret_access_key": "dummy-secret",
	}}
}

// S3 starts moto, from the project's Python environment.
func S3(t testing.TB) Bucket {
	cmd := exec.Command(pylance.Interpreter(), "-B",
		filepath.Join(pylance.Root(), "internal", "testutil", "objectstore", "s3server.py"), BucketName)
	// The server ends when this pipe closes, so it cannot outlive a test that crashes.
	_, err := cmd.StdinPipe()
	require.NoError(t, err)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	log := start(t, cmd)
	endpoint, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err, "moto did not start; run `make venv` first\n%s", log())
	return s3Bucket(strings.TrimSpace(endpoint))
}

// SeaweedFS starts the `weed` program that LANCEBEAM_TEST_WEED names.
func SeaweedFS(t testing.TB) Bucket {
	program, dir, ports := programIn(t, "LANCEBEAM_TEST_WEED"), t.TempDir(), freePorts(t, 8)
	identities := filepath.Join(dir, "s3.json")
	require.NoError(t, os.WriteFile(identities, []byte(`{"identities": [
		{"name": "test", "actions": ["Admin"], "credentials": [{"accessKey": "dummy-id", "secretKey": "dummy-secret"}]},
		{"name": "anonymous", "actions": ["Admin"]}]}`), 0o600))
	cmd := exec.Command(program, "server", "-dir=.", "-ip="+loopback, "-ip.bind="+loopback, "-master.telemetry=false",
		"-master.peers=none", "-master.volumeSizeLimitMB=256", "-volume.max=64", "-volume.minFreeSpace=0",
		"-s3", "-s3.config="+identities, "-s3.ip.bind="+loopback, "-s3.port.iceberg=0",
		"-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock")
	for i, service := range []string{"s3", "master", "volume", "filer"} {
		cmd.Args = append(cmd.Args, fmt.Sprintf("-%s.port=%d", service, ports[2*i]), fmt.Sprintf("-%s.port.grpc=%d", service, ports[2*i+1]))
	}
	cmd.Dir = dir
	endpoint := fmt.Sprintf("http://%s:%d", loopback, ports[0])
	bucket := endpoint + "/" + BucketName
	await(t, start(t, cmd), func() error {
		// The bucket can be made before any volume takes data.
		_ = send(http.MethodPut, bucket, "")
		if err := send(http.MethodPut, bucket+"/probe", "x"); err != nil {
			return err
		}
		return send(http.MethodDelete, bucket+"/probe", "")
	})
	return s3Bucket(endpoint)
}

// Azurite starts the `azurite-blob` program that LANCEBEAM_TEST_AZURITE names.
func Azurite(t testing.TB) Bucket {
	const account, key = "dummy", "ZHVtbXkta2V5"
	program, port := programIn(t, "LANCEBEAM_TEST_AZURITE"), freePorts(t, 1)[0]
	cmd := exec.Command(program, "--blobHost", loopback, "--blobPort", fmt.Sprint(port),
		"--disableTelemetry", "--inMemoryPersistence", "--skipApiVersionCheck", "--silent")
	cmd.Dir, cmd.Env = t.TempDir(), []string{"AZURITE_ACCOUNTS=" + account + ":" + key}
	endpoint := fmt.Sprintf("http://%s:%d/%s", loopback, port, account)
	credential, err := container.NewSharedKeyCredential(account, key)
	require.NoError(t, err)
	client, err := container.NewClientWithSharedKeyCredential(endpoint+"/"+BucketName, credential,
		&container.ClientOptions{ClientOptions: azcore.ClientOptions{Retry: policy.RetryOptions{MaxRetries: -1}}})
	require.NoError(t, err)
	await(t, start(t, cmd), func() error {
		_, err := client.Create(t.Context(), nil)
		return err
	})
	return Bucket{"az://" + BucketName, map[string]string{
		"azure_storage_endpoint": endpoint, "allow_http": "true",
		"azure_storage_account_name": account, "azure_storage_account_key": key,
	}}
}

func programIn(t testing.TB, variable string) string {
	require.NotEmpty(t, os.Getenv(variable), "%s is not set; see scripts/install-emulators.sh", variable)
	return os.Getenv(variable)
}

// start runs a server until the test ends. log returns its error output so far.
func start(t testing.TB, cmd *exec.Cmd) (log func() string) {
	output, err := os.Create(filepath.Join(t.TempDir(), "server.log"))
	require.NoError(t, err)
	defer output.Close()
	// The server sees none of the developer's cloud settings.
	cmd.Env = append(cmd.Env, "PATH="+os.Getenv("PATH"), "HOME="+t.TempDir(), "AWS_EC2_METADATA_DISABLED=true")
	cmd.Stderr = output
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	return func() string {
		text, _ := os.ReadFile(output.Name())
		return string(text)
	}
}

func await(t testing.TB, log func() string, ready func() error) {
	deadline := time.Now().Add(startTimeout)
	for err := ready(); err != nil; err = ready() {
		if time.Now().After(deadline) {
			t.Fatalf("the server did not start: %v\n%s", err, log())
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func send(method, url, body string) error {
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return err
	}
	response, err := (&http.Client{Timeout: 10 * time.Second}).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= 300 {
		return fmt.Errorf("%s %s: %s", method, url, response.Status)
	}
	return nil
}

func freePorts(t testing.TB, n int) (ports []int) {
	for range n {
		listener, err := net.Listen("tcp", loopback+":0")
		require.NoError(t, err)
		defer func() { _ = listener.Close() }()
		ports = append(ports, listener.Addr().(*net.TCPAddr).Port)
	}
	return ports
}
