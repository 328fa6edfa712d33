// Its types and functions make Bicep write version 2 of the template language.
type hub = {
  name: string
  partitions: int?
  groups: string[]?
}

func groupName(hubName string, team string) string => '${hubName}-${team}'

param name string = 'interop'
param partitions int = 2
param extra hub?
param hubs hub[] = [
  { name: 'clicks', groups: ['billing', 'reports'] }
  { name: 'logs', partitions: 1 }
]

var all = extra == null ? hubs : concat(hubs, [extra!])
var groups = flatten(map(all, hub => map(hub.?groups ?? [], team => { hub: hub.name, team: team })))

resource site 'Microsoft.EventHub/namespaces@2024-01-01' = {
  name: name
  location: resourceGroup().location
  sku: { name: 'Premium', capacity: 1 }
}

resource eventHubs 'Microsoft.EventHub/namespaces/eventhubs@2024-01-01' = [for hub in all: {
  parent: site
  name: hub.name
  properties: {
    partitionCount: hub.?partitions ?? partitions
    retentionDescription: { cleanupPolicy: 'Delete', retentionTimeInHours: 48 }
  }
}]

resource consumerGroups 'Microsoft.EventHub/namespaces/eventhubs/consumergroups@2024-01-01' = [for group in groups: {
  name: '${name}/${group.hub}/${groupName(group.hub, group.team)}'
  dependsOn: [eventHubs]
}]

output firstHub string = eventHubs[0].name
