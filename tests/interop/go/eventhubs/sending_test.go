package eventhubs

import (
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azeventhubs/v2"
	"github.com/stretchr/testify/require"

	"hearthbus/interop/harness"
)

func TestAHubTellsItsProperties(t *testing.T) {
	h := start(t, 3)
	properties, err := h.producer.GetEventHubProperties(h.ctx(), nil)
	require.NoError(t, err)
	require.Equal(t, hubName, properties.Name)
	require.Equal(t, []string{"0", "1", "2"}, properties.PartitionIDs)
	require.False(t, properties.GeoReplicationEnabled)
	require.WithinDuration(t, time.Now(), properties.CreatedOn, harness.Patience)
}

func TestANewPartitionIsEmpty(t *testing.T) {
	properties := start(t, 1).properties("0")
	require.True(t, properties.IsEmpty)
	require.EqualValues(t, -1, properties.LastEnqueuedSequenceNumber)
}

func TestAPartitionTellsOfItsLastEvent(t *testing.T) {
	h := start(t, 1)
	h.send("0", "first", "last")
	last := h.stored("0")[1]

	require.Equal(t, azeventhubs.PartitionProperties{
		EventHubName:               hubName,
		PartitionID:                "0",
		LastEnqueuedOffset:         last.Offset,
		LastEnqueuedOn:             *last.EnqueuedTime,
		LastEnqueuedSequenceNumber: 1,
	}, h.properties("0"))
}

func TestEveryFieldOfAnEventArrives(t *testing.T) {
	h := start(t, 1)
	sent := azeventhubs.EventData{
		Body:          []byte("home page"),
		ContentType:   new("text/plain"),
		CorrelationID: "visit-3",
		MessageID:     new("click-17"),
		Properties:    map[string]any{"button": "left", "x": int64(40), "double": false},
	}
	require.NoError(t, h.trySend(withKey("ada"), &sent))

	received := h.stored("0")[0]
	require.Equal(t, sent, received.EventData)
	require.Equal(t, "ada", *received.PartitionKey)
}

func TestAHubKeepsEveryCopyOfAnID(t *testing.T) {
	h := start(t, 1)
	event := &azeventhubs.EventData{Body: []byte("click"), MessageID: new("click-17")}
	require.NoError(t, h.trySend(withKey("ada"), event))
	require.NoError(t, h.trySend(withKey("ada"), event))
	require.Equal(t, []string{"click", "click"}, bodies(h.stored("0")))
}

func TestBatchesWithoutAKeyAreSpreadOut(t *testing.T) {
	h := start(t, 2)
	for range 10 {
		require.NoError(t, h.trySend(azeventhubs.EventDataBatchOptions{}, text("click")))
	}
	require.False(t, h.properties("0").IsEmpty)
	require.False(t, h.properties("1").IsEmpty)
}

func TestAFullBatchArrivesInOrder(t *testing.T) {
	h := start(t, 1)
	batch, err := h.producer.NewEventDataBatch(h.ctx(), nil)
	require.NoError(t, err)
	var sent []string
	for _, body := range harness.Numbered(string(make([]byte, 1000)), 2000) {
		if err = batch.AddEventData(text(body), nil); err != nil {
			break
		}
		sent = append(sent, body)
	}
	require.ErrorIs(t, err, azeventhubs.ErrEventDataTooLarge)

	require.NoError(t, h.producer.SendEventDataBatch(h.ctx(), batch, nil))
	require.Equal(t, sent, bodies(h.stored("0")))
}

// The broker's stamps make such an event larger than the limit on sends.
func TestAnEventNearTheLimitCanBeRead(t *testing.T) {
	// The client keeps some of the mebibyte for the batch's envelope.
	const size = 1024*1024 - 140
	h := start(t, 1)
	require.NoError(t, h.trySend(toPartition("0"), &azeventhubs.EventData{Body: make([]byte, size)}))
	require.Equal(t, size, len(h.stored("0")[0].Body))
}

func TestSendingToAMissingPartitionIsOutOfRange(t *testing.T) {
	h := start(t, 2)
	require.ErrorContains(t, h.trySend(toPartition("2"), text("click")), "com.microsoft:argument-out-of-range")
}

func TestSendingToAMissingHubSaysSo(t *testing.T) {
	h := start(t, 1)
	h.server.DeleteHub(hubName)
	require.ErrorContains(t, h.trySend(toPartition("0"), text("click")), "could not be found")
}

func TestAProducerOutlivesTheRecreationOfItsHub(t *testing.T) {
	h := start(t, 1)
	h.send("0", "before")
	h.server.DeleteHub(hubName)
	h.server.CreateHub(hubName, 1)

	// A send may fail while the client learns that its link has ended.
	harness.WaitUntil(t, "a send succeeds", func() bool {
		return h.trySend(toPartition("0"), text("after")) == nil
	})
	require.Equal(t, []string{"after"}, bodies(h.stored("0")))
}
