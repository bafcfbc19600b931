package conf

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
)

// Endpoints are the two ports of a daemon.
type Endpoints struct{ Service, Web string }

// Nameservice is the name that start gives a group of namenodes.
const Nameservice = "gdfs"

// Namenodes returns the service addresses of the file system's namenodes.
func Namenodes(s Settings) ([]string, error) {
	authority := DefaultFS.Get(s)
	if slices.Contains(Nameservices.Get(s), authority) {
		members, _ := list(s["dfs.ha.namenodes."+authority])
		if len(members) == 0 {
			return nil, fmt.Errorf("nameservice %s has no namenodes; list them in dfs.ha.namenodes.%[1]s", authority)
		}
		return addresses(s, NamenodeAddress.Name+"."+authority, members)
	}
	if _, _, err := net.SplitHostPort(authority); err != nil {
		authority += ":8020" // Hadoop's default
	}
	return []string{authority}, nil
}

// Managers returns the service addresses of the resource managers.
func Managers(s Settings) ([]string, error) {
	if members := ManagerIDs.Get(s); len(members) > 0 {
		return addresses(s, ManagerAddress.Name, members)
	}
	return []string{ManagerAddress.Get(s)}, nil
}

func addresses(s Settings, prefix string, members []string) ([]string, error) {
	var all []string
	for _, member := range members {
		name := prefix + "." + member
		addr, err := address(strings.TrimSpace(s[name]))
		if err != nil {
			return nil, fmt.Errorf("%s cannot be %q: give %w", name, s[name], err)
		}
		all = append(all, addr)
	}
	return all, nil
}

// CheckMember returns the members of a group, which must include the daemon at address.
func CheckMember(members []string, address string) ([]string, error) {
	if len(members) == 1 {
		return []string{address}, nil // which may spell the host differently
	}
	if !slices.Contains(members, address) {
		return nil, fmt.Errorf("its address %s is not among those of its group, %s", address, strings.Join(members, ", "))
	}
	return members, nil
}

// DescribeNamenodes returns the settings that lead Hadoop's clients, and Namenodes, to a group.
func DescribeNamenodes(group []Endpoints) Settings {
	s := Settings{NamenodeAddress.Name: group[0].Service, NamenodeWebAddress.Name: group[0].Web}
	// Nothing copies an open replica to a spare datanode, so Java's writer must go on with those that it has left.
	s["dfs.client.block.write.replace-datanode-on-failure.policy"] = "NEVER"
	if len(group) == 1 {
		s[DefaultFS.Name] = "hdfs://" + group[0].Service
		return s
	}
	s[DefaultFS.Name] = "hdfs://" + Nameservice
	s[Nameservices.Name] = Nameservice
	s["dfs.client.failover.proxy.provider."+Nameservice] = "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider"
	s["dfs.client.failover.sleep.base.millis"] = "50" // Java sleeps on its way past followers: twice as long at each, from 500 ms by default
	s["dfs.ha.namenodes."+Nameservice] = s.addMembers(group, "nn",
		NamenodeAddress.Name+"."+Nameservice, NamenodeWebAddress.Name+"."+Nameservice)
	return s
}

// DescribeManagers returns the settings that lead Hadoop's clients, and Managers, to a group.
func DescribeManagers(group []Endpoints) Settings {
	s := Settings{ManagerAddress.Name: group[0].Service, ManagerWebAddress.Name: group[0].Web}
	if len(group) > 1 {
		s["yarn.resourcemanager.ha.enabled"] = "true"
		s[ManagerIDs.Name] = s.addMembers(group, "rm", ManagerAddress.Name, ManagerWebAddress.Name)
	}
	return s
}

// addMembers sets each member's addresses, and returns the list of their names.
func (s Settings) addMembers(group []Endpoints, stem, serviceKey, webKey string) string {
	var members []string
	for i, endpoints := range group {
		member := stem + strconv.Itoa(i+1)
		members = append(members, member)
		s[serviceKey+"."+member] = endpoints.Service
		s[webKey+"."+member] = endpoints.Web
	}
	return strings.Join(members, ",")
}
