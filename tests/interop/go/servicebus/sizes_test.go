package servicebus

// This client holds what it receives to any size limit that the broker announces for the link. The
// broker's stamps, or a reply with many messages, make a delivery larger than any message sent.

import (
	"slices"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus/admin"
	"github.com/stretchr/testify/require"
)

const standardLimit = 256 * 1024

func ofSize(bytes int) *azservicebus.Message {
	return &azservicebus.Message{Body: make([]byte, bytes)}
}

func TestAMessageNearTheLimitCanBeReceivedWithALock(t *testing.T) {
	b := startWithQueue(t, admin.QueueProperties{})
	b.send("orders", ofSize(standardLimit-100))
	require.Equal(t, standardLimit-100, len(b.receiveOne(b.receiver("orders", nil)).Body))
}

func TestAMessageNearTheLimitCanBeReceivedAndDeleted(t *testing.T) {
	b := startWithQueue(t, admin.QueueProperties{})
	b.send("orders", ofSize(standardLimit-100))
	require.Equal(t, standardLimit-100, len(b.receiveOne(b.receiver("orders", receiveAndDelete)).Body))
}

func TestAMessageOverTheLimitIsRefused(t *testing.T) {
	b := startWithQueue(t, admin.QueueProperties{})
	err := b.sender("orders").SendMessage(b.ctx(), ofSize(standardLimit+1), nil)
	require.ErrorIs(t, err, azservicebus.ErrMessageTooLarge)
}

func TestAPeekMayReturnMoreThanTheLimit(t *testing.T) {
	b := startWithQueue(t, admin.QueueProperties{})
	b.send("orders", slices.Repeat([]*azservicebus.Message{ofSize(10_000)}, 60)...)
	require.Equal(t, 60, len(b.stored("orders")))
}

func TestDeferredMessagesMayTogetherPassTheLimit(t *testing.T) {
	b := startWithQueue(t, admin.QueueProperties{})
	b.send("orders", slices.Repeat([]*azservicebus.Message{ofSize(10_000)}, 70)...)
	receiver := b.receiver("orders", nil)
	var numbers []int64
	for _, message := range b.receive(receiver, 70) {
		require.NoError(t, receiver.DeferMessage(b.ctx(), message, nil))
		numbers = append(numbers, *message.SequenceNumber)
	}

	deferred, err := receiver.ReceiveDeferredMessages(b.ctx(), numbers, nil)
	require.NoError(t, err)
	require.Equal(t, 70, len(deferred))
}

func TestAPremiumSubscriptionDeliversALargeMessage(t *testing.T) {
	const size = 2 * 1024 * 1024
	b := start(t, "--tier", "premium")
	properties := &admin.TopicProperties{MaxMessageSizeInKilobytes: new(int64(4096))}
	_, err := b.admin.CreateTopic(b.ctx(), "sales", &admin.CreateTopicOptions{Properties: properties})
	require.NoError(t, err)
	_, err = b.admin.CreateSubscription(b.ctx(), "sales", "audit", nil)
	require.NoError(t, err)

	b.send("sales", ofSize(size))
	require.Equal(t, size, len(b.receiveOne(b.subscriber("sales", "audit")).Body))
}
