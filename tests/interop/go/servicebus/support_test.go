// Package servicebus tests Microsoft's azservicebus and its admin package.
package servicebus

import (
	"context"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus/admin"
	"github.com/stretchr/testify/require"

	"hearthbus/interop/harness"
)

// shortestLock is the shortest lock that Azure allows.
const shortestLock = "PT5S"

var receiveAndDelete = &azservicebus.ReceiverOptions{
	ReceiveMode: azservicebus.ReceiveModeReceiveAndDelete,
}

var deadLetters = &azservicebus.ReceiverOptions{SubQueue: azservicebus.SubQueueDeadLetter}

// bus is a server of the test's own, with clients. Its methods fail the test on any error.
type bus struct {
	t      *testing.T
	server *harness.Server
	client *azservicebus.Client
	admin  *admin.Client
}

// start makes the test parallel, and starts its server with these flags.
func start(t *testing.T, flags ...string) *bus {
	t.Helper()
	t.Parallel()
	server := harness.Serve(t, flags...)
	return &bus{t, server, newClient(t, server.ConnectionString), newAdmin(t, server)}
}

// startWithQueue starts a server that has the queue "orders".
func startWithQueue(t *testing.T, properties admin.QueueProperties) *bus {
	t.Helper()
	b := start(t)
	b.createQueue("orders", properties)
	return b
}

// newClient turns retries off, so that none can hide a failure.
func newClient(t *testing.T, connectionString string) *azservicebus.Client {
	t.Helper()
	options := &azservicebus.ClientOptions{RetryOptions: azservicebus.RetryOptions{MaxRetries: -1}}
	client, err := azservicebus.NewClientFromConnectionString(connectionString, options)
	require.NoError(t, err)
	harness.CloseAtEnd(t, client)
	return client
}

// newAdmin trusts the server's certificate, because this client uses only HTTPS.
func newAdmin(t *testing.T, server *harness.Server) *admin.Client {
	t.Helper()
	options := &admin.ClientOptions{}
	options.Transport = server.HTTPClient()
	options.Retry = policy.RetryOptions{MaxRetries: -1}
	options.Telemetry = policy.TelemetryOptions{Disabled: true}
	client, err := admin.NewClientFromConnectionString(server.ConnectionString, options)
	require.NoError(t, err)
	return client
}

func (b *bus) ctx() context.Context {
	return harness.Context(b.t)
}

func (b *bus) createQueue(name string, properties admin.QueueProperties) {
	b.t.Helper()
	_, err := b.admin.CreateQueue(b.ctx(), name, &admin.CreateQueueOptions{Properties: &properties})
	require.NoError(b.t, err)
}

func (b *bus) createTopic(name string, subscriptions ...string) {
	b.t.Helper()
	_, err := b.admin.CreateTopic(b.ctx(), name, nil)
	require.NoError(b.t, err)
	for _, subscription := range subscriptions {
		_, err = b.admin.CreateSubscription(b.ctx(), name, subscription, nil)
		require.NoError(b.t, err)
	}
}

func (b *bus) sender(entity string) *azservicebus.Sender {
	b.t.Helper()
	sender, err := b.client.NewSender(entity, nil)
	require.NoError(b.t, err)
	return sender
}

func (b *bus) receiver(queue string, options *azservicebus.ReceiverOptions) *azservicebus.Receiver {
	b.t.Helper()
	receiver, err := b.client.NewReceiverForQueue(queue, options)
	require.NoError(b.t, err)
	return receiver
}

func (b *bus) subscriber(topic, subscription string) *azservicebus.Receiver {
	b.t.Helper()
	receiver, err := b.client.NewReceiverForSubscription(topic, subscription, nil)
	require.NoError(b.t, err)
	return receiver
}

// send sends the messages one at a time.
func (b *bus) send(entity string, messages ...*azservicebus.Message) {
	b.t.Helper()
	sender := b.sender(entity)
	for _, message := range messages {
		require.NoError(b.t, sender.SendMessage(b.ctx(), message, nil))
	}
}

// source is a receiver of either kind, with a session or without.
type source interface {
	ReceiveMessages(context.Context, int, *azservicebus.ReceiveMessagesOptions) ([]*azservicebus.ReceivedMessage, error)
	PeekMessages(context.Context, int, *azservicebus.PeekMessagesOptions) ([]*azservicebus.ReceivedMessage, error)
}

// receive waits for exactly so many messages, since one call may return fewer.
func (b *bus) receive(from source, count int) []*azservicebus.ReceivedMessage {
	b.t.Helper()
	var messages []*azservicebus.ReceivedMessage
	for len(messages) < count {
		more, err := from.ReceiveMessages(b.ctx(), count-len(messages), nil)
		require.NoError(b.t, err)
		messages = append(messages, more...)
	}
	return messages
}

func (b *bus) receiveOne(from source) *azservicebus.ReceivedMessage {
	b.t.Helper()
	return b.receive(from, 1)[0]
}

// peek returns all that the receiver has not peeked at before.
func (b *bus) peek(from source) []*azservicebus.ReceivedMessage {
	b.t.Helper()
	var messages []*azservicebus.ReceivedMessage
	for {
		more, err := from.PeekMessages(b.ctx(), 100, nil)
		require.NoError(b.t, err)
		if len(more) == 0 {
			return messages
		}
		messages = append(messages, more...)
	}
}

// stored returns the bodies of all the messages in a queue.
func (b *bus) stored(queue string) []string {
	b.t.Helper()
	return bodies(b.peek(b.receiver(queue, nil)))
}

func text(body string) *azservicebus.Message {
	return &azservicebus.Message{Body: []byte(body)}
}

func bodies(messages []*azservicebus.ReceivedMessage) []string {
	var all []string
	for _, message := range messages {
		all = append(all, string(message.Body))
	}
	return all
}

func pages[Page any](t *testing.T, pager *runtime.Pager[Page]) []Page {
	t.Helper()
	var all []Page
	for pager.More() {
		page, err := pager.NextPage(harness.Context(t))
		require.NoError(t, err)
		all = append(all, page)
	}
	return all
}

// sleepPast adds a margin, because times on the wire are cut to milliseconds.
func sleepPast(moment time.Time) {
	time.Sleep(time.Until(moment) + 200*time.Millisecond)
}

func requireCode(t *testing.T, code azservicebus.Code, err error) {
	t.Helper()
	var failure *azservicebus.Error
	require.ErrorAs(t, err, &failure)
	require.Equal(t, code, failure.Code, "%v", err)
}
