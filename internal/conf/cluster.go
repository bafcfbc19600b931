package conf

import (
	"time"
)

// The cluster.
var (
	Host = declare("gdfs.host", "127.0.0.1", text,
		"The name or address under which others reach this host. `start` puts new daemons on it, and clients prefer replicas on it.")
	HomeID = declare("gdfs.home.id", "", text,
		"Written by `start`, so that this home's clients never act on another cluster that has taken its address.")
	Datanodes = declare("gdfs.datanodes", "", integer(1, 1<<16),
		"How many datanodes a namenode that has just started expects. `start` writes it.")
	ReplicationIsAutomatic = declare("gdfs.replication.automatic", "false", boolean,
		"Whether `start` has chosen `dfs.replication`, and so raises it as datanodes are added.")
	CallTimeout = declare("gdfs.client.timeout.ms", "30000", duration(time.Millisecond),
		"How long a call keeps trying while its daemons restart or elect a leader. Five minutes at most are used.")
	DefaultFS = declare("fs.defaultFS", "hdfs://127.0.0.1:9000", fileSystem,
		"The file system: `hdfs://host:port` of a lone namenode, or `hdfs://nameservice`.")
	Nameservices = declare("dfs.nameservices", "", list,
		"Names for groups of namenodes. The members of NS are `dfs.ha.namenodes.NS`, each at `dfs.namenode.rpc-address.NS.MEMBER`.")
	NamenodeAddress = declare("dfs.namenode.rpc-address", "127.0.0.1:9000", address,
		"A namenode's service port.")
	NamenodeWebAddress = declare("dfs.namenode.http-address", "127.0.0.1:9870", address,
		"A namenode's web port.")
	DatanodeAddress = declare("dfs.datanode.address", "127.0.0.1:9866", address,
		"A datanode's service port.")
	DatanodeWebAddress = declare("dfs.datanode.http.address", "127.0.0.1:9864", address,
		"A datanode's web port.")
	ManagerIDs = declare("yarn.resourcemanager.ha.rm-ids", "", list,
		"The members of a group of resource managers, each at `yarn.resourcemanager.address.MEMBER`.")
	ManagerAddress = declare("yarn.resourcemanager.address", "127.0.0.1:8032", address,
		"A resource manager's service port.")
	ManagerWebAddress = declare("yarn.resourcemanager.webapp.address", "127.0.0.1:8088", address,
		"A resource manager's web port.")
	NodeAddress = declare("yarn.nodemanager.address", "127.0.0.1:8041", address,
		"A node manager's service port, which also serves the shuffle.")
	NodeWebAddress = declare("yarn.nodemanager.webapp.address", "127.0.0.1:8042", address,
		"A node manager's web port, which serves container logs.")
)
