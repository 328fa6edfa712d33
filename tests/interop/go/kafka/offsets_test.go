package kafka

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// newestRecord asks ListOffsets for the record with the highest time.
const newestRecord = -3

// lookUp sends ListOffsets itself, because kadm hides a lookup that finds nothing.
func (b *broker) lookUp(millis int64) kmsg.ListOffsetsResponseTopicPartition {
	b.t.Helper()
	partition := kmsg.NewListOffsetsRequestTopicPartition()
	partition.Timestamp = millis
	request := kmsg.NewPtrListOffsetsRequest()
	request.Topics = []kmsg.ListOffsetsRequestTopic{
		{Topic: b.topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{partition}},
	}
	response, err := request.RequestWith(b.ctx(), b.client)
	require.NoError(b.t, err)
	found := response.Topics[0].Partitions[0]
	require.NoError(b.t, kerr.ErrorForCode(found.ErrorCode))
	return found
}

// startWithProducerTimes stores three records whose times are 10, 30 and 20 ms after the one returned.
func startWithProducerTimes(t *testing.T) (*broker, int64) {
	t.Helper()
	b := start(t)
	b.createTopic(1, map[string]*string{"message.timestamp.type": new("CreateTime")})
	base := time.Now().Add(-time.Hour).UnixMilli()
	for _, later := range []int64{10, 30, 20} {
		b.produce(&kgo.Record{Timestamp: time.UnixMilli(base + later)})
	}
	return b, base
}

func TestAPartitionTellsItsStartAndEnd(t *testing.T) {
	b := startWithTopic(t, 1)
	b.produce(kgo.StringRecord("first"), kgo.StringRecord("second"))

	starts, err := b.admin.ListStartOffsets(b.ctx(), b.topic)
	require.NoError(t, err)
	ends, err := b.admin.ListEndOffsets(b.ctx(), b.topic)
	require.NoError(t, err)
	require.EqualValues(t, 0, starts[b.topic][0].Offset)
	require.EqualValues(t, 2, ends[b.topic][0].Offset)
}

func TestARecordIsFoundByItsTime(t *testing.T) {
	b := startWithTopic(t, 1)
	b.produce(kgo.StringRecord("first"))
	time.Sleep(5 * time.Millisecond)
	b.produce(kgo.StringRecord("second"))
	millis := b.read(2)[1].Timestamp.UnixMilli()

	found := b.lookUp(millis)
	require.EqualValues(t, 1, found.Offset)
	require.Equal(t, millis, found.Timestamp)
}

func TestOnEventHubsATimeAfterTheLastRecordFindsTheEnd(t *testing.T) {
	b := startWithTopic(t, 1)
	b.produce(kgo.StringRecord("click"))
	later := time.Now().Add(time.Hour).UnixMilli()

	found := b.lookUp(later)
	require.Equal(t, expected[int64]{eventHubs: 1, apache: -1}.here(), found.Offset)
	// Java's client throws on an offset that comes with a negative time.
	require.Equal(t, expected[int64]{eventHubs: later, apache: -1}.here(), found.Timestamp)
}

func TestALookupGoesByTheProducersTimesWhereTheyAreKept(t *testing.T) {
	b, base := startWithProducerTimes(t)
	found := b.lookUp(base + 15)
	require.EqualValues(t, 1, found.Offset)
	require.Equal(t, base+30, found.Timestamp)
}

func TestTheNewestRecordNeedNotBeTheLast(t *testing.T) {
	b, base := startWithProducerTimes(t)
	found := b.lookUp(newestRecord)
	require.EqualValues(t, 1, found.Offset)
	require.Equal(t, base+30, found.Timestamp)
}
