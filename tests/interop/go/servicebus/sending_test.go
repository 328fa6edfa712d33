package servicebus

import (
	"errors"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus/admin"
	"github.com/stretchr/testify/require"

	"hearthbus/interop/harness"
)

func TestEveryFieldOfAMessageArrives(t *testing.T) {
	b := startWithQueue(t, admin.QueueProperties{})
	sent := &azservicebus.Message{
		Body:             []byte("2 lamps"),
		ContentType:      new("text/plain"),
		CorrelationID:    new("basket-3"),
		MessageID:        new("order-17"),
		PartitionKey:     new("eu"),
		ReplyTo:          new("receipts"),
		ReplyToSessionID: new("ada"),
		Subject:          new("new order"),
		TimeToLive:       new(time.Hour),
		To:               new("warehouse"),
	}
	b.send("orders", sent)

	received := b.receiveOne(b.receiver("orders", nil))
	require.Equal(t, sent, received.Message())
}

func TestPropertiesKeepTheirTypes(t *testing.T) {
	b := startWithQueue(t, admin.QueueProperties{})
	properties := map[string]any{
		"bool":    true,
		"bytes":   []byte{0, 255},
		"float32": float32(1.5),
		"float64": 2.25,
		"int8":    int8(-8),
		"int16":   int16(-16),
		"int32":   int32(-32),
		"int64":   int64(-64),
		"nothing": nil,
		"string":  "é",
		"time":    time.UnixMilli(1_900_000_000_123),
		"uint8":   uint8(8),
		"uint16":  uint16(16),
		"uint32":  uint32(32),
		"uint64":  uint64(64),
	}
	b.send("orders", &azservicebus.Message{ApplicationProperties: properties})

	received := b.receiveOne(b.receiver("orders", nil))
	require.Equal(t, properties, received.ApplicationProperties)
}

func TestEachKindOfAMQPBodyArrives(t *testing.T) {
	b := startWithQueue(t, admin.QueueProperties{})
	sender := b.sender("orders")
	receiver := b.receiver("orders", nil)
	for _, body := range []azservicebus.AMQPAnnotatedMessageBody{
		{Data: [][]byte{[]byte("one"), []byte("two")}},
		{Sequence: [][]any{{"lamps", int64(2)}, {"chairs", int64(4)}}},
		{Value: map[string]any{"lamps": int64(2)}},
	} {
		message := &azservicebus.AMQPAnnotatedMessage{Body: body}
		require.NoError(t, sender.SendAMQPAnnotatedMessage(b.ctx(), message, nil))
		require.Equal(t, body, b.receiveOne(receiver).RawAMQPMessage.Body)
	}
}

func TestTheBrokerStampsAMessage(t *testing.T) {
	b := startWithQueue(t, admin.QueueProperties{LockDuration: new("PT2M")})
	b.send("orders", text("2 lamps"))

	received := b.receiveOne(b.receiver("orders", nil))
	require.NotEmpty(t, received.MessageID)
	require.EqualValues(t, 1, received.DeliveryCount)
	require.EqualValues(t, 1, *received.SequenceNumber)
	require.NotNil(t, received.EnqueuedSequenceNumber)
	require.WithinDuration(t, time.Now(), *received.EnqueuedTime, harness.Patience)
	require.WithinDuration(t, time.Now().Add(2*time.Minute), *received.LockedUntil, harness.Patience)
}

// This client works out the expiry from the header's time to live, and takes a missing one for zero.
func TestAMessageWithNoTimeToLiveDoesNotLookExpired(t *testing.T) {
	b := startWithQueue(t, admin.QueueProperties{})
	b.send("orders", text("2 lamps"))

	received := b.receiveOne(b.receiver("orders", nil))
	require.Greater(t, time.Until(*received.ExpiresAt), 30*24*time.Hour)
}

func TestTheQueuesTimeToLiveSetsTheExpiry(t *testing.T) {
	b := startWithQueue(t, admin.QueueProperties{DefaultMessageTimeToLive: new("PT1H")})
	b.send("orders", text("2 lamps"))

	received := b.receiveOne(b.receiver("orders", nil))
	require.Equal(t, time.Hour, received.ExpiresAt.Sub(*received.EnqueuedTime))
}

func TestAnExpiredMessageIsDeadLettered(t *testing.T) {
	b := startWithQueue(t, admin.QueueProperties{DeadLetteringOnMessageExpiration: new(true)})
	b.send("orders", &azservicebus.Message{TimeToLive: new(time.Second)})

	dead := b.receiveOne(b.receiver("orders", deadLetters))
	require.Equal(t, "TTLExpiredException", *dead.DeadLetterReason)
}

func TestAFullBatchArrivesInOrder(t *testing.T) {
	b := startWithQueue(t, admin.QueueProperties{})
	sender := b.sender("orders")
	batch, err := sender.NewMessageBatch(b.ctx(), nil)
	require.NoError(t, err)
	var sent []string
	for _, body := range harness.Numbered(string(make([]byte, 1000)), 2000) {
		err = batch.AddMessage(text(body), nil)
		if errors.Is(err, azservicebus.ErrMessageTooLarge) {
			break
		}
		require.NoError(t, err)
		sent = append(sent, body)
	}
	require.ErrorIs(t, err, azservicebus.ErrMessageTooLarge, "the batch never filled")

	require.NoError(t, sender.SendMessageBatch(b.ctx(), batch, nil))
	require.Equal(t, sent, bodies(b.receive(b.receiver("orders", receiveAndDelete), len(sent))))
}

func TestAScheduledMessageComesAtItsTime(t *testing.T) {
	b := startWithQueue(t, admin.QueueProperties{})
	due := time.Now().Add(time.Second).Truncate(time.Millisecond)
	_, err := b.sender("orders").ScheduleMessages(b.ctx(), []*azservicebus.Message{text("later")}, due, nil)
	require.NoError(t, err)

	received := b.receiveOne(b.receiver("orders", nil))
	require.WithinDuration(t, due, *received.ScheduledEnqueueTime, 0)
	require.False(t, received.EnqueuedTime.Before(due))
}

func TestAScheduledMessageCanBeCancelled(t *testing.T) {
	b := startWithQueue(t, admin.QueueProperties{})
	sender := b.sender("orders")
	messages := []*azservicebus.Message{text("cancelled"), text("kept")}
	numbers, err := sender.ScheduleMessages(b.ctx(), messages, time.Now().Add(time.Hour), nil)
	require.NoError(t, err)

	require.NoError(t, sender.CancelScheduledMessages(b.ctx(), numbers[:1], nil))
	left := b.peek(b.receiver("orders", nil))
	require.Equal(t, []string{"kept"}, bodies(left))
	require.Equal(t, azservicebus.MessageStateScheduled, left[0].State)
}

func TestASenderOutlivesTheRecreationOfItsQueue(t *testing.T) {
	b := startWithQueue(t, admin.QueueProperties{})
	sender := b.sender("orders")
	require.NoError(t, sender.SendMessage(b.ctx(), text("before"), nil))

	_, err := b.admin.DeleteQueue(b.ctx(), "orders", nil)
	require.NoError(t, err)
	b.createQueue("orders", admin.QueueProperties{})

	// A send may fail while the client learns that its link has ended.
	harness.WaitUntil(t, "a send succeeds", func() bool {
		return sender.SendMessage(b.ctx(), text("after"), nil) == nil
	})
	require.Equal(t, []string{"after"}, b.stored("orders"))
}
