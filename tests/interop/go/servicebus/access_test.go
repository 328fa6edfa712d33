package servicebus

import (
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus/admin"
	"github.com/stretchr/testify/require"

	"hearthbus/interop/harness"
)

func TestSendingToAMissingQueueIsNotFound(t *testing.T) {
	b := start(t)
	err := b.sender("missing").SendMessage(b.ctx(), text("2 lamps"), nil)
	requireCode(t, azservicebus.CodeNotFound, err)
}

func TestReceivingFromAMissingQueueIsNotFound(t *testing.T) {
	b := start(t)
	_, err := b.receiver("missing", nil).ReceiveMessages(b.ctx(), 1, nil)
	requireCode(t, azservicebus.CodeNotFound, err)
}

func TestPeekingAtAMissingSubscriptionIsNotFound(t *testing.T) {
	b := start(t)
	_, err := b.subscriber("missing", "audit").PeekMessages(b.ctx(), 1, nil)
	requireCode(t, azservicebus.CodeNotFound, err)
}

func TestAcceptingASessionOfAMissingQueueIsNotFound(t *testing.T) {
	b := start(t)
	_, err := b.client.AcceptNextSessionForQueue(b.ctx(), "missing", nil)
	requireCode(t, azservicebus.CodeNotFound, err)
}

func TestADisabledQueueRefusesAReceiver(t *testing.T) {
	b := startWithQueue(t, admin.QueueProperties{Status: new(admin.EntityStatusDisabled)})
	_, err := b.receiver("orders", nil).ReceiveMessages(b.ctx(), 1, nil)
	require.ErrorContains(t, err, "com.microsoft:entity-disabled")
}

func TestTheRightKeyLetsBothClientsIn(t *testing.T) {
	b := start(t, "--keys", harness.KeysFile(t))
	b.createQueue("orders", admin.QueueProperties{})
	b.send("orders", text("2 lamps"))
	require.Equal(t, []string{"2 lamps"}, b.stored("orders"))
}

func TestWithoutTheEmulatorsFlagTheClientUsesTLS(t *testing.T) {
	b := startWithQueue(t, admin.QueueProperties{})
	options := &azservicebus.ClientOptions{TLSConfig: b.server.TLS()}
	// Left to itself, the client would take the port for a part of the server's name.
	options.TLSConfig.ServerName = "127.0.0.1"
	secure := strings.Replace(b.server.ConnectionString, "UseDevelopmentEmulator=true", "UseDevelopmentEmulator=false", 1)
	client, err := azservicebus.NewClientFromConnectionString(secure, options)
	require.NoError(t, err)
	harness.CloseAtEnd(t, client)
	b.client = client

	b.send("orders", text("2 lamps"))
	require.Equal(t, []string{"2 lamps"}, b.stored("orders"))
}

func TestAWrongKeyIsUnauthorized(t *testing.T) {
	b := start(t, "--keys", harness.KeysFile(t))
	b.createQueue("orders", admin.QueueProperties{})
	b.client = newClient(t, strings.Replace(b.server.ConnectionString, harness.Secret, "wrong", 1))

	err := b.sender("orders").SendMessage(b.ctx(), text("2 lamps"), nil)
	requireCode(t, azservicebus.CodeUnauthorizedAccess, err)
}
