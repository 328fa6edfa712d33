// Package harness runs the hearthbus program for the tests, and helps them to wait.
package harness

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Secret is the secret of the key that KeysFile writes.
const Secret = "a-secret-for-tests"

// Server is `hearthbus serve` on free loopback ports. Its fields are those that it prints.
type Server struct {
	ConnectionString string `json:"connection_string"`
	Port             int    `json:"port"`
	CACertificate    string `json:"ca_certificate"`
	KafkaBootstrap   string `json:"kafka_bootstrap"`

	t *testing.T
}

// Serve starts a server with these flags. It must stop cleanly when the test ends.
func Serve(t *testing.T, flags ...string) *Server {
	t.Helper()
	command := exec.Command(program(t), "serve", "--json", "--port", "0")
	command.Args = append(command.Args, flags...)
	var stderr bytes.Buffer
	command.Stderr = &stderr
	stdout, err := command.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, command.Start())

	t.Cleanup(func() {
		err := stop(command)
		if stderr.Len() > 0 {
			t.Logf("the server said:\n%s", &stderr)
		}
		require.NoError(t, err, "the server did not stop cleanly")
		require.NotContains(t, stderr.String(), "panicked")
	})

	server := &Server{t: t}
	require.NoError(t, json.NewDecoder(stdout).Decode(server), "the server did not start")
	server.ConnectionString = strings.Replace(server.ConnectionString, "<secret>", Secret, 1)
	return server
}

func stop(command *exec.Cmd) error {
	lastResort := time.AfterFunc(Patience, func() { _ = command.Process.Kill() })
	defer lastResort.Stop()
	// If the server has already gone, Wait says how.
	_ = command.Process.Signal(syscall.SIGTERM)
	return command.Wait()
}

func program(t *testing.T) string {
	t.Helper()
	path := os.Getenv("HEARTHBUS_BIN")
	require.NotEmpty(t, path, "HEARTHBUS_BIN must name the hearthbus program")
	return path
}

// KeysFile writes a file for `--keys` with one key, which has every right.
func KeysFile(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "keys")
	key := "SharedAccessKeyName=root;SharedAccessKey=" + Secret
	require.NoError(t, os.WriteFile(path, []byte(key), 0o600))
	return path
}

// TLS trusts this server's certificate authority, and no other.
func (s *Server) TLS() *tls.Config {
	s.t.Helper()
	certificate, err := os.ReadFile(s.CACertificate)
	require.NoError(s.t, err)
	authorities := x509.NewCertPool()
	require.True(s.t, authorities.AppendCertsFromPEM(certificate))
	return &tls.Config{RootCAs: authorities}
}

// HTTPClient reaches the admin API over TLS. Unlike Go's default client, it uses no proxy.
func (s *Server) HTTPClient() *http.Client {
	s.t.Helper()
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: s.TLS()}, Timeout: Patience}
	s.t.Cleanup(client.CloseIdleConnections)
	return client
}

// CreateHub uses the admin API itself, since azeventhubs has no client for it.
func (s *Server) CreateHub(name string, partitions int) {
	s.t.Helper()
	const entry = `<entry><content><EventHubDescription>
		<PartitionCount>%d</PartitionCount>
	</EventHubDescription></content></entry>`
	status := s.request(http.MethodPut, name, fmt.Sprintf(entry, partitions))
	require.Equal(s.t, http.StatusCreated, status)
}

// DeleteHub deletes a hub that must exist.
func (s *Server) DeleteHub(name string) {
	s.t.Helper()
	require.Equal(s.t, http.StatusOK, s.request(http.MethodDelete, name, ""))
}

func (s *Server) request(method, path, body string) (status int) {
	s.t.Helper()
	url := fmt.Sprintf("https://127.0.0.1:%d/%s", s.Port, path)
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	require.NoError(s.t, err)
	request.Header.Set("Authorization", "any")
	response, err := s.HTTPClient().Do(request)
	require.NoError(s.t, err)
	require.NoError(s.t, response.Body.Close())
	return response.StatusCode
}

// SetPartitions grows a hub with `hearthbus set-partitions`.
func (s *Server) SetPartitions(hub string, count int) {
	s.t.Helper()
	command := exec.CommandContext(Context(s.t), program(s.t),
		"set-partitions", hub, strconv.Itoa(count), "--connection-string", s.ConnectionString)
	output, err := command.CombinedOutput()
	require.NoError(s.t, err, "%s", output)
}

// Route returns the partition that `hearthbus route` predicts for each key.
func Route(t *testing.T, placement string, partitions int, keys []string) map[string]string {
	t.Helper()
	command := exec.CommandContext(Context(t), program(t),
		"route", "--placement", placement, "--partitions", strconv.Itoa(partitions))
	command.Stdin = strings.NewReader(strings.Join(keys, "\n"))
	output, err := command.Output()
	require.NoError(t, err)

	lines := strings.Fields(string(output))
	require.Len(t, lines, len(keys))
	predicted := map[string]string{}
	for i, key := range keys {
		predicted[key] = lines[i]
	}
	return predicted
}
