package kafka

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"hearthbus/interop/harness"
)

// logIn starts a server with a key, and connects over TLS with this secret, as to Azure.
func logIn(t *testing.T, secret string) *broker {
	t.Helper()
	needsHearthbus(t, "only Event Hubs takes a connection string as a password")
	t.Parallel()
	server := harness.Serve(t, "--kafka-port", "0", "--keys", harness.KeysFile(t))
	login := plain.Auth{
		User: "$ConnectionString",
		Pass: strings.Replace(server.ConnectionString, harness.Secret, secret, 1),
	}
	b := &broker{t: t, bootstrap: server.KafkaBootstrap, topic: "clicks"}
	b.client = b.newClient(kgo.DialTLSConfig(server.TLS()), kgo.SASL(login.AsMechanism()))
	b.admin = kadm.NewClient(b.client)
	return b
}

func TestAConnectionStringLogsIn(t *testing.T) {
	b := logIn(t, harness.Secret)
	b.createTopic(1, nil)
	b.produce(kgo.StringRecord("click"))

	b.client.AddConsumeTopics(b.topic)
	require.Equal(t, []string{"click"}, values(b.poll(b.client, 1)))
}

func TestAWrongKeyDoesNotLogIn(t *testing.T) {
	b := logIn(t, "wrong")
	require.ErrorIs(t, b.client.Ping(b.ctx()), kerr.SaslAuthenticationFailed)
}
