package servicebus

import (
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus/admin"
	"github.com/stretchr/testify/require"
)

var partitionedWithDetection = admin.QueueProperties{
	RequiresDuplicateDetection: new(true),
	EnablePartitioning:         new(true),
}

func oneOrderThreeTimes() []*azservicebus.Message {
	return []*azservicebus.Message{
		{Body: []byte("first"), MessageID: new("order-17"), PartitionKey: new("eu")},
		{Body: []byte("same key"), MessageID: new("order-17"), PartitionKey: new("eu")},
		{Body: []byte("other key"), MessageID: new("order-17"), PartitionKey: new("us")},
	}
}

func TestAPlainQueueComparesOnlyTheID(t *testing.T) {
	b := startWithQueue(t, admin.QueueProperties{RequiresDuplicateDetection: new(true)})
	b.send("orders", oneOrderThreeTimes()...)
	require.Equal(t, []string{"first"}, b.stored("orders"))
}

func TestAPartitionedQueueDeliversAnIDAgainUnderAnotherKey(t *testing.T) {
	b := startWithQueue(t, partitionedWithDetection)
	b.send("orders", oneOrderThreeTimes()...)

	messages := b.receive(b.receiver("orders", receiveAndDelete), 2)
	require.ElementsMatch(t, []string{"first", "other key"}, bodies(messages))
	require.Empty(t, b.stored("orders"))
}

func TestAPartitionedQueueRefusesABatchWithTwoKeys(t *testing.T) {
	b := startWithQueue(t, partitionedWithDetection)
	sender := b.sender("orders")
	batch, err := sender.NewMessageBatch(b.ctx(), nil)
	require.NoError(t, err)
	for _, message := range oneOrderThreeTimes() {
		require.NoError(t, batch.AddMessage(message, nil))
	}

	err = sender.SendMessageBatch(b.ctx(), batch, nil)
	require.ErrorContains(t, err, "distinct SessionId, PartitionKey, or MessageId")
	require.Empty(t, b.stored("orders"))
}
