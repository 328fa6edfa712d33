package kafka

// These tests send Fetch themselves, because a consumer hides what each answer held.

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
)

// fetch reads each of the partitions from this offset, and returns the records and the first error.
func (b *broker) fetch(offset int64, partitionLimit int32, partitions ...int32) ([]*kgo.Record, error) {
	b.t.Helper()
	topic := kmsg.FetchRequestTopic{Topic: b.topic}
	for _, index := range partitions {
		partition := kmsg.NewFetchRequestTopicPartition()
		partition.Partition = index
		partition.FetchOffset = offset
		partition.PartitionMaxBytes = partitionLimit
		topic.Partitions = append(topic.Partitions, partition)
	}
	request := kmsg.NewPtrFetchRequest()
	request.Topics = []kmsg.FetchRequestTopic{topic}

	// Later versions name a topic only by its id.
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(request.Key(), 12)
	response, err := request.RequestWith(b.ctx(), b.newClient(kgo.MaxVersions(versions)))
	require.NoError(b.t, err)

	var records []*kgo.Record
	for _, answer := range response.Topics[0].Partitions {
		options := kgo.ProcessFetchPartitionOpts{Offset: offset}
		partition, _ := kgo.ProcessFetchPartition(options, &answer, kgo.DefaultDecompressor(), nil)
		if partition.Err != nil {
			return nil, partition.Err
		}
		records = append(records, partition.Records...)
	}
	return records, nil
}

func ofSize(bytes int) *kgo.Record {
	return &kgo.Record{Value: make([]byte, bytes)}
}

func TestOnlyAFirstRecordMayPassAPartitionsLimit(t *testing.T) {
	b := startWithTopic(t, 1)
	b.produce(ofSize(10), ofSize(50_000), ofSize(50))
	for offset := range int64(3) {
		records, err := b.fetch(offset, 4000, 0)
		require.NoError(t, err)
		require.Equal(t, 1, len(records), "from offset %d", offset)
	}
}

func TestOnlyOnePartitionOfAFetchMayPassItsLimit(t *testing.T) {
	b := startWithTopic(t, 2)
	second := ofSize(5000)
	second.Partition = 1
	b.produce(ofSize(5000), second)

	records, err := b.fetch(0, 4000, 0, 1)
	require.NoError(t, err)
	require.Equal(t, 1, len(records))
}

func TestAFetchBeforeTheStartIsOutOfRange(t *testing.T) {
	b := startWithTopic(t, 1)
	_, err := b.fetch(-1, 4000, 0)
	require.ErrorIs(t, err, kerr.OffsetOutOfRange)
}

func TestEventHubsAllowsAFetchPastTheEnd(t *testing.T) {
	b := startWithTopic(t, 1)
	b.produce(ofSize(10))

	records, err := b.fetch(100, 4000, 0)
	require.ErrorIs(t, err, expected[error]{eventHubs: nil, apache: kerr.OffsetOutOfRange}.here())
	require.Empty(t, records)
}

func TestAFetchFromAMissingPartitionSaysSo(t *testing.T) {
	b := startWithTopic(t, 1)
	_, err := b.fetch(0, 4000, 7)
	require.ErrorIs(t, err, kerr.UnknownTopicOrPartition)
}
