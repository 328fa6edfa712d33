package servicebus

import (
	"context"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus/admin"
	"github.com/stretchr/testify/require"
)

// startWithSessions starts a server whose queue "orders" has the sessions "ada" and "bob".
func startWithSessions(t *testing.T, lockDuration string) *bus {
	t.Helper()
	b := startWithQueue(t, admin.QueueProperties{RequiresSession: new(true), LockDuration: &lockDuration})
	b.send("orders", inSession("ada", "ada 1"), inSession("bob", "bob 1"), inSession("ada", "ada 2"))
	return b
}

func inSession(id, body string) *azservicebus.Message {
	return &azservicebus.Message{SessionID: &id, Body: []byte(body)}
}

func (b *bus) accept(id string) *azservicebus.SessionReceiver {
	b.t.Helper()
	session, err := b.client.AcceptSessionForQueue(b.ctx(), "orders", id, nil)
	require.NoError(b.t, err)
	return session
}

// messageCount asks the admin API, since this client cannot peek without accepting a session.
func (b *bus) messageCount() int64 {
	b.t.Helper()
	counts, err := b.admin.GetQueueRuntimeProperties(b.ctx(), "orders", nil)
	require.NoError(b.t, err)
	return counts.TotalMessageCount
}

func TestASessionDeliversItsOwnMessagesInOrder(t *testing.T) {
	b := startWithSessions(t, "PT1M")
	require.Equal(t, []string{"ada 1", "ada 2"}, bodies(b.receive(b.accept("ada"), 2)))
}

// This client's request names its link, and not its session.
func TestAPeekShowsOnlyTheSessionsOwnMessages(t *testing.T) {
	b := startWithSessions(t, "PT1M")
	require.Equal(t, []string{"bob 1"}, bodies(b.peek(b.accept("bob"))))
}

// Here too, the requests name only the link.
func TestASessionsDeferredMessageCanBeCompleted(t *testing.T) {
	b := startWithSessions(t, "PT1M")
	session := b.accept("bob")
	message := b.receiveOne(session)
	require.NoError(t, session.DeferMessage(b.ctx(), message, nil))

	deferred, err := session.ReceiveDeferredMessages(b.ctx(), []int64{*message.SequenceNumber}, nil)
	require.NoError(t, err)
	require.Equal(t, []string{"bob 1"}, bodies(deferred))
	require.NoError(t, session.CompleteMessage(b.ctx(), deferred[0], nil))
	require.EqualValues(t, 2, b.messageCount())
}

func TestTheNextSessionIsOneThatNobodyHolds(t *testing.T) {
	b := startWithSessions(t, "PT1M")
	b.accept("ada")

	next, err := b.client.AcceptNextSessionForQueue(b.ctx(), "orders", nil)
	require.NoError(t, err)
	require.Equal(t, "bob", next.SessionID())
}

func TestAHeldSessionCannotBeAccepted(t *testing.T) {
	b := startWithSessions(t, "PT1M")
	b.accept("ada")

	_, err := b.client.AcceptSessionForQueue(b.ctx(), "orders", "ada", nil)
	require.ErrorContains(t, err, "com.microsoft:session-cannot-be-locked")
}

func TestASessionsStateOutlivesItsReceiver(t *testing.T) {
	b := startWithSessions(t, "PT1M")
	first := b.accept("ada")
	require.NoError(t, first.SetSessionState(b.ctx(), []byte("paid"), nil))
	require.NoError(t, first.Close(b.ctx()))

	state, err := b.accept("ada").GetSessionState(b.ctx(), nil)
	require.NoError(t, err)
	require.Equal(t, "paid", string(state))
}

// The client sends nil as an empty binary value, which Azure takes for no state.
func TestASessionsStateCanBeCleared(t *testing.T) {
	b := startWithSessions(t, "PT1M")
	session := b.accept("ada")
	require.NoError(t, session.SetSessionState(b.ctx(), []byte("paid"), nil))
	require.NoError(t, session.SetSessionState(b.ctx(), nil, nil))

	state, err := session.GetSessionState(b.ctx(), nil)
	require.NoError(t, err)
	require.Nil(t, state)
}

func TestRenewingMovesTheEndOfASessionsLock(t *testing.T) {
	b := startWithSessions(t, "PT1M")
	session := b.accept("ada")
	before := session.LockedUntil()
	time.Sleep(50 * time.Millisecond)

	require.NoError(t, session.RenewSessionLock(b.ctx(), nil))
	require.True(t, session.LockedUntil().After(before))
}

// The link has no credit while the lock runs out, so no receive is waiting to hear of it.
func TestALostSessionCannotCompleteItsMessage(t *testing.T) {
	b := startWithSessions(t, shortestLock)
	session := b.accept("bob")
	message := b.receiveOne(session)
	sleepPast(session.LockedUntil())

	// Whatever its options, the client retries this for about a minute. Had the broker rejected the
	// settlement instead of ending the link, the first retry would report success within this time.
	ctx, cancel := context.WithTimeout(t.Context(), 7*time.Second)
	defer cancel()
	require.Error(t, session.CompleteMessage(ctx, message, nil))
	require.EqualValues(t, 3, b.messageCount())
}

func TestSessionsAreListed(t *testing.T) {
	b := startWithSessions(t, "PT1M")
	var ids []string
	for _, page := range pages(t, b.client.NewListSessionsForQueuePager("orders", nil)) {
		ids = append(ids, page.Sessions...)
	}
	require.ElementsMatch(t, []string{"ada", "bob"}, ids)
}
