// Package eventhubs tests Microsoft's azeventhubs.
package eventhubs

import (
	"context"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azeventhubs/v2"
	"github.com/stretchr/testify/require"

	"hearthbus/interop/harness"
)

const hubName = "clicks"

// Growth ends each link once, which costs a retry. More retries could hide a failure.
var oneRetry = azeventhubs.RetryOptions{MaxRetries: 1, RetryDelay: 10 * time.Millisecond}

var earliest = azeventhubs.StartPosition{Earliest: new(true)}

// hub is a hub on a server of the test's own. Its methods fail the test on any error.
type hub struct {
	t        *testing.T
	server   *harness.Server
	producer *azeventhubs.ProducerClient
}

// start makes the test parallel, and starts its server on a tier whose hubs can grow.
func start(t *testing.T, partitions int) *hub {
	t.Helper()
	t.Parallel()
	server := harness.Serve(t, "--tier", "premium")
	server.CreateHub(hubName, partitions)

	options := &azeventhubs.ProducerClientOptions{RetryOptions: oneRetry}
	producer, err := azeventhubs.NewProducerClientFromConnectionString(server.ConnectionString, hubName, options)
	require.NoError(t, err)
	harness.CloseAtEnd(t, producer)
	return &hub{t, server, producer}
}

func (h *hub) ctx() context.Context {
	return harness.Context(h.t)
}

func (h *hub) consumer(group string) *azeventhubs.ConsumerClient {
	h.t.Helper()
	options := &azeventhubs.ConsumerClientOptions{RetryOptions: oneRetry}
	consumer, err := azeventhubs.NewConsumerClientFromConnectionString(h.server.ConnectionString, hubName, group, options)
	require.NoError(h.t, err)
	harness.CloseAtEnd(h.t, consumer)
	return consumer
}

// trySend sends the events as one batch.
func (h *hub) trySend(where azeventhubs.EventDataBatchOptions, events ...*azeventhubs.EventData) error {
	h.t.Helper()
	batch, err := h.producer.NewEventDataBatch(h.ctx(), &where)
	if err != nil {
		return err
	}
	for _, event := range events {
		require.NoError(h.t, batch.AddEventData(event, nil))
	}
	return h.producer.SendEventDataBatch(h.ctx(), batch, nil)
}

func (h *hub) send(partition string, bodies ...string) {
	h.t.Helper()
	var events []*azeventhubs.EventData
	for _, body := range bodies {
		events = append(events, text(body))
	}
	require.NoError(h.t, h.trySend(toPartition(partition), events...))
}

// reader does not attach until it first receives.
func (h *hub) reader(partition string, options azeventhubs.PartitionClientOptions) *azeventhubs.PartitionClient {
	h.t.Helper()
	reader, err := h.consumer(azeventhubs.DefaultConsumerGroup).NewPartitionClient(partition, &options)
	require.NoError(h.t, err)
	harness.CloseAtEnd(h.t, reader)
	return reader
}

func (h *hub) readerFrom(partition string, position azeventhubs.StartPosition) *azeventhubs.PartitionClient {
	h.t.Helper()
	return h.reader(partition, azeventhubs.PartitionClientOptions{StartPosition: position})
}

// receive waits for exactly so many events, since one call may return fewer.
func (h *hub) receive(reader *azeventhubs.PartitionClient, count int) []*azeventhubs.ReceivedEventData {
	h.t.Helper()
	var events []*azeventhubs.ReceivedEventData
	for len(events) < count {
		more, err := reader.ReceiveEvents(h.ctx(), count-len(events), nil)
		require.NoError(h.t, err)
		events = append(events, more...)
	}
	return events
}

func (h *hub) properties(partition string) azeventhubs.PartitionProperties {
	h.t.Helper()
	properties, err := h.producer.GetPartitionProperties(h.ctx(), partition, nil)
	require.NoError(h.t, err)
	return properties
}

// stored returns all the events in a partition.
func (h *hub) stored(partition string) []*azeventhubs.ReceivedEventData {
	h.t.Helper()
	count := h.properties(partition).LastEnqueuedSequenceNumber + 1
	return h.receive(h.readerFrom(partition, earliest), int(count))
}

func toPartition(id string) azeventhubs.EventDataBatchOptions {
	return azeventhubs.EventDataBatchOptions{PartitionID: &id}
}

func withKey(key string) azeventhubs.EventDataBatchOptions {
	return azeventhubs.EventDataBatchOptions{PartitionKey: &key}
}

func text(body string) *azeventhubs.EventData {
	return &azeventhubs.EventData{Body: []byte(body)}
}

func bodies(events []*azeventhubs.ReceivedEventData) []string {
	var all []string
	for _, event := range events {
		all = append(all, string(event.Body))
	}
	return all
}
