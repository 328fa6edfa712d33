// A whole topology, in the ways that teams write one: loops, conditions, modules and other resources.
@minLength(6)
param name string = 'shop-${uniqueString(resourceGroup().id)}'
param location string = resourceGroup().location
@allowed(['test', 'live'])
param stage string = 'test'
param regions string = 'eu,us'
param queues array = [
  { name: 'orders', partitioned: true, window: 'PT20M' }
  { name: 'invoices', deliveries: 3 }
]
@secure()
param databasePassword string

resource bus 'Microsoft.ServiceBus/namespaces@2021-11-01' = {
  name: name
  location: location
  sku: { name: 'Standard' }

  resource audit 'queues' = if (stage == 'live') {
    name: 'audit'
  }

  resource sender 'AuthorizationRules' = {
    name: 'sender'
    properties: { rights: ['Send'] }
  }
}

resource work 'Microsoft.ServiceBus/namespaces/queues@2021-11-01' = [for queue in queues: {
  parent: bus
  name: queue.name
  properties: {
    enablePartitioning: queue.?partitioned ?? false
    requiresDuplicateDetection: contains(queue, 'window')
    duplicateDetectionHistoryTimeWindow: queue.?window
    maxDeliveryCount: queue.?deliveries ?? 10
  }
}]

module events 'events.bicep' = {
  name: 'events'
  params: {
    namespaceName: bus.name
    regions: [for region in split(regions, ','): toUpper(region)]
    password: databasePassword
  }
}

resource mirror 'Microsoft.ServiceBus/namespaces/queues@2021-11-01' = {
  parent: bus
  name: 'mirror'
  properties: { forwardTo: events.outputs.topicName }
}

resource storage 'Microsoft.Storage/storageAccounts@2023-01-01' = {
  name: 'files${take(replace(guid(name), '-', ''), 12)}'
  location: location
  sku: { name: 'Standard_LRS' }
  kind: 'StorageV2'
  properties: { customDomain: { name: bus.properties.serviceBusEndpoint } }
}

output endpoint string = bus.properties.serviceBusEndpoint
output queueNames array = map(queues, queue => queue.name)
