package servicebus

import (
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus/admin"
	"github.com/stretchr/testify/require"
)

// lockOne sends a message to "orders", and receives it with a lock.
func (b *bus) lockOne() (*azservicebus.Receiver, *azservicebus.ReceivedMessage) {
	b.t.Helper()
	b.send("orders", text("2 lamps"))
	receiver := b.receiver("orders", nil)
	return receiver, b.receiveOne(receiver)
}

// lockDeferred defers a locked message, and receives it again by its number.
func (b *bus) lockDeferred(receiver *azservicebus.Receiver, message *azservicebus.ReceivedMessage) *azservicebus.ReceivedMessage {
	b.t.Helper()
	require.NoError(b.t, receiver.DeferMessage(b.ctx(), message, nil))
	deferred, err := receiver.ReceiveDeferredMessages(b.ctx(), []int64{*message.SequenceNumber}, nil)
	require.NoError(b.t, err)
	require.Len(b.t, deferred, 1)
	return deferred[0]
}

func TestReceiveAndDeleteNeedsNoSettlement(t *testing.T) {
	b := startWithQueue(t, admin.QueueProperties{})
	b.send("orders", text("first"), text("second"))

	require.Equal(t, "first", string(b.receiveOne(b.receiver("orders", receiveAndDelete)).Body))
	require.Equal(t, []string{"second"}, b.stored("orders"))
}

func TestCompletingRemovesAMessage(t *testing.T) {
	b := startWithQueue(t, admin.QueueProperties{})
	receiver, message := b.lockOne()
	require.Equal(t, []string{"2 lamps"}, b.stored("orders"))

	require.NoError(t, receiver.CompleteMessage(b.ctx(), message, nil))
	require.Empty(t, b.stored("orders"))
}

func TestAnAbandonedMessageComesBackWithItsChanges(t *testing.T) {
	b := startWithQueue(t, admin.QueueProperties{})
	receiver, message := b.lockOne()
	changes := map[string]any{"attempt": int64(1)}
	options := &azservicebus.AbandonMessageOptions{PropertiesToModify: changes}
	require.NoError(t, receiver.AbandonMessage(b.ctx(), message, options))

	again := b.receiveOne(receiver)
	require.EqualValues(t, 2, again.DeliveryCount)
	require.Equal(t, changes, again.ApplicationProperties)
}

func TestTheLastDeliveryEndsInADeadLetter(t *testing.T) {
	b := startWithQueue(t, admin.QueueProperties{MaxDeliveryCount: new(int32(1))})
	receiver, message := b.lockOne()
	require.NoError(t, receiver.AbandonMessage(b.ctx(), message, nil))

	dead := b.receiveOne(b.receiver("orders", deadLetters))
	require.Equal(t, "MaxDeliveryCountExceeded", *dead.DeadLetterReason)
}

func TestADeadLetterKeepsWhatTheReceiverSaid(t *testing.T) {
	b := startWithQueue(t, admin.QueueProperties{})
	receiver, message := b.lockOne()
	require.NoError(t, receiver.DeadLetterMessage(b.ctx(), message, &azservicebus.DeadLetterOptions{
		Reason:             new("out of stock"),
		ErrorDescription:   new("no lamps until May"),
		PropertiesToModify: map[string]any{"clerk": "ada"},
	}))

	dead := b.receiveOne(b.receiver("orders", deadLetters))
	require.Equal(t, "out of stock", *dead.DeadLetterReason)
	require.Equal(t, "no lamps until May", *dead.DeadLetterErrorDescription)
	require.Equal(t, "ada", dead.ApplicationProperties["clerk"])
}

func TestADeferredMessageIsPassedOver(t *testing.T) {
	b := startWithQueue(t, admin.QueueProperties{})
	receiver, message := b.lockOne()
	require.NoError(t, receiver.DeferMessage(b.ctx(), message, nil))
	b.send("orders", text("next"))

	require.Equal(t, "next", string(b.receiveOne(receiver).Body))
	require.Equal(t, azservicebus.MessageStateDeferred, b.peek(receiver)[0].State)
}

// A message that was received by its number is settled through $management, not on the link.
func TestADeferredMessageCanBeCompleted(t *testing.T) {
	b := startWithQueue(t, admin.QueueProperties{})
	receiver, message := b.lockOne()
	deferred := b.lockDeferred(receiver, message)

	require.NoError(t, receiver.CompleteMessage(b.ctx(), deferred, nil))
	require.Empty(t, b.stored("orders"))
}

func TestADeferredMessageCanBeDeadLettered(t *testing.T) {
	b := startWithQueue(t, admin.QueueProperties{})
	receiver, message := b.lockOne()
	deferred := b.lockDeferred(receiver, message)

	options := &azservicebus.DeadLetterOptions{Reason: new("out of stock")}
	require.NoError(t, receiver.DeadLetterMessage(b.ctx(), deferred, options))
	require.Equal(t, "out of stock", *b.receiveOne(b.receiver("orders", deadLetters)).DeadLetterReason)
}

func TestAnotherReceiverCanCompleteAMessage(t *testing.T) {
	b := startWithQueue(t, admin.QueueProperties{})
	first, message := b.lockOne()
	require.NoError(t, first.Close(b.ctx()))

	require.NoError(t, b.receiver("orders", nil).CompleteMessage(b.ctx(), message, nil))
	require.Empty(t, b.stored("orders"))
}

func TestRenewingMovesTheEndOfALock(t *testing.T) {
	b := startWithQueue(t, admin.QueueProperties{})
	receiver, message := b.lockOne()
	before := *message.LockedUntil
	time.Sleep(50 * time.Millisecond)

	require.NoError(t, receiver.RenewMessageLock(b.ctx(), message, nil))
	require.True(t, message.LockedUntil.After(before))
}

func TestALostLockCannotBeRenewed(t *testing.T) {
	b := startWithQueue(t, admin.QueueProperties{LockDuration: new(shortestLock)})
	receiver, message := b.lockOne()
	sleepPast(*message.LockedUntil)

	requireCode(t, azservicebus.CodeLockLost, receiver.RenewMessageLock(b.ctx(), message, nil))
}

func TestALostLockCannotBeSettled(t *testing.T) {
	b := startWithQueue(t, admin.QueueProperties{LockDuration: new(shortestLock)})
	receiver, message := b.lockOne()
	sleepPast(*message.LockedUntil)

	requireCode(t, azservicebus.CodeLockLost, receiver.CompleteMessage(b.ctx(), message, nil))
	require.EqualValues(t, 2, b.receiveOne(receiver).DeliveryCount)
}

func TestAPeekStartsAtTheNumberGiven(t *testing.T) {
	b := startWithQueue(t, admin.QueueProperties{})
	b.send("orders", text("first"), text("second"), text("third"))

	options := &azservicebus.PeekMessagesOptions{FromSequenceNumber: new(int64(2))}
	peeked, err := b.receiver("orders", nil).PeekMessages(b.ctx(), 10, options)
	require.NoError(t, err)
	require.Equal(t, []string{"second", "third"}, bodies(peeked))
}
