package eventhubs

import (
	"context"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azeventhubs/v2"
	"github.com/stretchr/testify/require"

	"hearthbus/interop/harness"
)

func (h *hub) owner(level int64) *azeventhubs.PartitionClient {
	h.t.Helper()
	return h.reader("0", azeventhubs.PartitionClientOptions{StartPosition: earliest, OwnerLevel: &level})
}

func TestAReaderStartsAtItsPosition(t *testing.T) {
	h := start(t, 1)
	for _, body := range []string{"first", "second", "third"} {
		h.send("0", body)
		// Positions in time are in milliseconds, so each event needs one of its own.
		time.Sleep(5 * time.Millisecond)
	}
	second := h.stored("0")[1]

	for name, position := range map[string]azeventhubs.StartPosition{
		"offset":          {Offset: &second.Offset},
		"sequence number": {SequenceNumber: &second.SequenceNumber},
		"time":            {EnqueuedTime: second.EnqueuedTime},
	} {
		for inclusive, expected := range map[bool]string{true: "second", false: "third"} {
			position.Inclusive = inclusive
			reader := h.readerFrom("0", position)
			require.Equal(t, []string{expected}, bodies(h.receive(reader, 1)), "by %s", name)
			require.NoError(t, reader.Close(h.ctx()))
		}
	}
}

func TestAReaderStartsAtTheEndByDefault(t *testing.T) {
	h := start(t, 1)
	h.send("0", "old")
	reader := h.reader("0", azeventhubs.PartitionClientOptions{})

	// Nothing tells when the reader has attached, so new events are sent until it gets one.
	var events []*azeventhubs.ReceivedEventData
	for patience := time.Second; len(events) == 0 && patience < harness.Patience; patience *= 2 {
		h.send("0", "new")
		ctx, cancel := context.WithTimeout(h.ctx(), patience)
		events, _ = reader.ReceiveEvents(ctx, 1, nil)
		cancel()
	}
	require.Equal(t, []string{"new"}, bodies(events))
}

func TestAReaderWithoutPrefetchGetsEveryEvent(t *testing.T) {
	h := start(t, 1)
	h.send("0", "first", "second", "third")
	reader := h.reader("0", azeventhubs.PartitionClientOptions{StartPosition: earliest, Prefetch: -1})

	require.Equal(t, []string{"first"}, bodies(h.receive(reader, 1)))
	require.Equal(t, []string{"second", "third"}, bodies(h.receive(reader, 2)))
}

func TestAHigherOwnerLevelTakesAPartition(t *testing.T) {
	h := start(t, 1)
	h.send("0", "click")
	lower := h.owner(1)
	h.receive(lower, 1)

	h.receive(h.owner(2), 1)
	_, err := lower.ReceiveEvents(h.ctx(), 1, nil)
	var failure *azeventhubs.Error
	require.ErrorAs(t, err, &failure)
	require.Equal(t, azeventhubs.ErrorCodeOwnershipLost, failure.Code)
}

func TestALowerOwnerLevelIsRefused(t *testing.T) {
	h := start(t, 1)
	h.send("0", "click")
	h.receive(h.owner(2), 1)

	_, err := h.owner(1).ReceiveEvents(h.ctx(), 1, nil)
	require.ErrorContains(t, err, "amqp:link:stolen")
}

func TestASixthReaderIsRefused(t *testing.T) {
	h := start(t, 1)
	h.send("0", "click")
	for range 5 {
		h.receive(h.readerFrom("0", earliest), 1)
	}
	_, err := h.readerFrom("0", earliest).ReceiveEvents(h.ctx(), 1, nil)
	require.ErrorContains(t, err, "amqp:resource-limit-exceeded")
}

func TestReadingThroughAMissingGroupSaysSo(t *testing.T) {
	h := start(t, 1)
	reader, err := h.consumer("missing").NewPartitionClient("0", nil)
	require.NoError(t, err)
	harness.CloseAtEnd(t, reader)

	_, err = reader.ReceiveEvents(h.ctx(), 1, nil)
	require.ErrorContains(t, err, "could not be found")
}
