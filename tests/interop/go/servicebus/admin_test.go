package servicebus

import (
	"net/http"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus/admin"
	"github.com/stretchr/testify/require"

	"hearthbus/interop/harness"
)

func (b *bus) queueProperties(name string) admin.QueueProperties {
	b.t.Helper()
	queue, err := b.admin.GetQueue(b.ctx(), name, nil)
	require.NoError(b.t, err)
	require.NotNil(b.t, queue)
	return queue.QueueProperties
}

func TestAQueueKeepsItsSettings(t *testing.T) {
	wanted := admin.QueueProperties{
		AutoDeleteOnIdle:                    new("PT10M"),
		DeadLetteringOnMessageExpiration:    new(true),
		DefaultMessageTimeToLive:            new("PT6H"),
		DuplicateDetectionHistoryTimeWindow: new("PT4H"),
		EnableBatchedOperations:             new(false),
		EnablePartitioning:                  new(false),
		LockDuration:                        new("PT45S"),
		MaxDeliveryCount:                    new(int32(7)),
		MaxSizeInMegabytes:                  new(int32(2048)),
		RequiresDuplicateDetection:          new(true),
		RequiresSession:                     new(true),
		Status:                              new(admin.EntityStatusSendDisabled),
		UserMetadata:                        new("lamps & <chairs>"),
	}
	b := startWithQueue(t, wanted)

	// Only Premium lets a queue choose this.
	wanted.MaxMessageSizeInKilobytes = new(int64(256))
	require.Equal(t, wanted, b.queueProperties("orders"))
}

func TestAnUpdateChangesOnlyWhatWasEdited(t *testing.T) {
	b := startWithQueue(t, admin.QueueProperties{LockDuration: new("PT45S")})
	properties := b.queueProperties("orders")
	properties.MaxDeliveryCount = new(int32(3))

	_, err := b.admin.UpdateQueue(b.ctx(), "orders", properties, nil)
	require.NoError(t, err)
	require.Equal(t, properties, b.queueProperties("orders"))
}

func TestAQueueCannotBeCreatedTwice(t *testing.T) {
	b := startWithQueue(t, admin.QueueProperties{})
	_, err := b.admin.CreateQueue(b.ctx(), "orders", nil)

	var refusal *azcore.ResponseError
	require.ErrorAs(t, err, &refusal)
	require.Equal(t, http.StatusConflict, refusal.StatusCode)
}

func TestADeletedQueueIsNil(t *testing.T) {
	b := startWithQueue(t, admin.QueueProperties{})
	_, err := b.admin.DeleteQueue(b.ctx(), "orders", nil)
	require.NoError(t, err)

	queue, err := b.admin.GetQueue(b.ctx(), "orders", nil)
	require.NoError(t, err)
	require.Nil(t, queue)
}

func TestQueuesAreListedInPages(t *testing.T) {
	b := start(t)
	names := harness.Numbered("queue", 5)
	for _, name := range names {
		b.createQueue(name, admin.QueueProperties{})
	}

	var listed []string
	for _, page := range pages(t, b.admin.NewListQueuesPager(&admin.ListQueuesOptions{MaxPageSize: 2})) {
		require.LessOrEqual(t, len(page.Queues), 2)
		for _, queue := range page.Queues {
			listed = append(listed, queue.QueueName)
		}
	}
	require.Equal(t, names, listed)
}

func TestAQueueCountsEachKindOfMessage(t *testing.T) {
	b := startWithQueue(t, admin.QueueProperties{})
	receiver, message := b.lockOne()
	require.NoError(t, receiver.DeadLetterMessage(b.ctx(), message, nil))
	scheduled := &azservicebus.Message{ScheduledEnqueueTime: new(time.Now().Add(time.Hour))}
	b.send("orders", text("first"), text("second"), scheduled)

	counts, err := b.admin.GetQueueRuntimeProperties(b.ctx(), "orders", nil)
	require.NoError(t, err)
	require.EqualValues(t, 2, counts.ActiveMessageCount)
	require.EqualValues(t, 1, counts.DeadLetterMessageCount)
	require.EqualValues(t, 1, counts.ScheduledMessageCount)
	require.EqualValues(t, 4, counts.TotalMessageCount)
}

func TestATopicCountsItsSubscriptions(t *testing.T) {
	b := start(t)
	b.createTopic("sales", "audit", "billing")

	counts, err := b.admin.GetTopicRuntimeProperties(b.ctx(), "sales", nil)
	require.NoError(t, err)
	require.EqualValues(t, 2, counts.SubscriptionCount)
}

func TestASubscriptionCountsItsMessages(t *testing.T) {
	b := start(t)
	b.createTopic("sales", "audit")
	b.send("sales", text("2 lamps"))

	counts, err := b.admin.GetSubscriptionRuntimeProperties(b.ctx(), "sales", "audit", nil)
	require.NoError(t, err)
	require.EqualValues(t, 1, counts.ActiveMessageCount)
}

func TestTheNamespaceTellsItsNameAndTier(t *testing.T) {
	b := start(t, "--name", "corner-shop", "--tier", "premium")
	namespace, err := b.admin.GetNamespaceProperties(b.ctx(), nil)
	require.NoError(t, err)
	require.Equal(t, "corner-shop", namespace.Name)
	require.Equal(t, "Premium", namespace.SKU)
}
