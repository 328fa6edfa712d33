<entry><content><EventHubDescription><PartitionCount>2</PartitionCount><RetentionDescription><CleanupPolicy>Compact</CleanupPolicy></RetentionDescription></EventHubDescription></content></entry>
