package eventhubs

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azeventhubs/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hearthbus/interop/harness"
)

const balancingInterval = 100 * time.Millisecond

// worker runs a processor, checkpoints every event, and remembers what it has handled.
type worker struct {
	t      *testing.T
	cancel context.CancelFunc
	tasks  sync.WaitGroup

	mutex   sync.Mutex
	bodies  []string
	reading int
}

func (h *hub) startWorker(checkpoints *store) *worker {
	h.t.Helper()
	consumer := h.consumer(azeventhubs.DefaultConsumerGroup)
	processor, err := azeventhubs.NewProcessor(consumer, checkpoints, &azeventhubs.ProcessorOptions{
		StartPositions: azeventhubs.StartPositions{Default: earliest},
		UpdateInterval: balancingInterval,
	})
	require.NoError(h.t, err)

	ctx, cancel := context.WithCancel(context.Background())
	w := &worker{t: h.t, cancel: cancel}
	w.tasks.Go(func() { assert.NoError(h.t, processor.Run(ctx)) })
	w.tasks.Go(func() {
		for {
			partition := processor.NextPartitionClient(ctx)
			if partition == nil {
				return
			}
			w.tasks.Go(func() { w.read(ctx, partition) })
		}
	})
	h.t.Cleanup(w.stop)
	return w
}

// read handles a partition's events until the worker stops, or another takes the partition.
func (w *worker) read(ctx context.Context, partition *azeventhubs.ProcessorPartitionClient) {
	w.locked(func() { w.reading++ })
	defer w.locked(func() { w.reading-- })
	defer partition.Close(ctx)
	for {
		events, err := partition.ReceiveEvents(ctx, 1, nil)
		if err != nil {
			return
		}
		assert.NoError(w.t, partition.UpdateCheckpoint(ctx, events[0], nil))
		w.locked(func() { w.bodies = append(w.bodies, string(events[0].Body)) })
	}
}

func (w *worker) locked(action func()) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	action()
}

func (w *worker) stop() {
	w.cancel()
	w.tasks.Wait()
}

func (w *worker) handled() (bodies []string) {
	w.locked(func() { bodies = slices.Clone(w.bodies) })
	return bodies
}

func (w *worker) partitionCount() (count int) {
	w.locked(func() { count = w.reading })
	return count
}

// waitFor returns all that the worker has handled, once that is at least so many events.
func (w *worker) waitFor(count int) []string {
	w.t.Helper()
	harness.WaitUntil(w.t, "the events are handled", func() bool { return len(w.handled()) >= count })
	return w.handled()
}

func TestAProcessorReadsEveryPartition(t *testing.T) {
	h := start(t, 2)
	h.send("0", "a", "b")
	h.send("1", "c")
	require.ElementsMatch(t, []string{"a", "b", "c"}, h.startWorker(newStore()).waitFor(3))
}

func TestAProcessorResumesAfterItsCheckpoint(t *testing.T) {
	h := start(t, 1)
	checkpoints := newStore()
	h.send("0", "before")
	first := h.startWorker(checkpoints)
	first.waitFor(1)
	first.stop()

	h.send("0", "after")
	require.Equal(t, []string{"after"}, h.startWorker(checkpoints).waitFor(1))
}

func TestASecondProcessorTakesHalfOfThePartitions(t *testing.T) {
	h := start(t, 4)
	checkpoints := newStore()
	first := h.startWorker(checkpoints)
	harness.WaitUntil(t, "the first reads all four", func() bool { return first.partitionCount() == 4 })

	second := h.startWorker(checkpoints)
	harness.WaitUntil(t, "each reads two", func() bool {
		return first.partitionCount() == 2 && second.partitionCount() == 2
	})

	partitions := []string{"0", "1", "2", "3"}
	for _, partition := range partitions {
		h.send(partition, partition)
	}
	// While a partition changes hands, both processors may handle the same event.
	harness.WaitUntil(t, "every partition's event is handled", func() bool {
		handled := append(first.handled(), second.handled()...)
		slices.Sort(handled)
		return slices.Equal(partitions, slices.Compact(handled))
	})
}
