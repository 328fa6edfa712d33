package eventhubs

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hearthbus/interop/harness"
)

// place sends the body under each key, and returns the partition that each key went to.
func (h *hub) place(keys []string, body string, partitions int) map[string]string {
	h.t.Helper()
	for _, key := range keys {
		require.NoError(h.t, h.trySend(withKey(key), text(body)))
	}
	placed := map[string]string{}
	for index := range partitions {
		partition := strconv.Itoa(index)
		for _, event := range h.stored(partition) {
			if string(event.Body) == body {
				placed[*event.PartitionKey] = partition
			}
		}
	}
	return placed
}

func TestAddingPartitionsMovesKeys(t *testing.T) {
	h := start(t, 2)
	keys := harness.Numbered("user", 20)
	before := h.place(keys, "before", 2)
	h.server.SetPartitions(hubName, 4)
	after := h.place(keys, "after", 4)

	require.NotEqual(t, before, after)
	require.Equal(t, harness.Route(t, "event-hubs", 2, keys), before)
	require.Equal(t, harness.Route(t, "event-hubs", 4, keys), after)
}

func TestAReaderKeepsItsPlaceWhileTheHubGrows(t *testing.T) {
	h := start(t, 2)
	h.send("0", "before")
	reader := h.readerFrom("0", earliest)
	h.receive(reader, 1)

	h.server.SetPartitions(hubName, 4)
	h.send("0", "after")
	require.Equal(t, []string{"after"}, bodies(h.receive(reader, 1)))
}

// Go's processor lists the partitions only when it starts.
func TestAProcessorMissesNewPartitionsUntilItRestarts(t *testing.T) {
	h := start(t, 1)
	checkpoints := newStore()
	h.send("0", "before")
	old := h.startWorker(checkpoints)
	old.waitFor(1)

	h.server.SetPartitions(hubName, 2)
	h.send("1", "new partition")
	h.send("0", "old partition")
	old.waitFor(2)
	time.Sleep(10 * balancingInterval)
	old.stop()
	require.Equal(t, []string{"before", "old partition"}, old.handled())

	require.Equal(t, []string{"new partition"}, h.startWorker(checkpoints).waitFor(1))
}
