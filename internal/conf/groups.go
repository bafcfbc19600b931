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

// Member is a namenode or a resource manager, as the settings list it. Its Web may be unknown.
type Member struct {
	Name string
	Endpoints
}

// Nameservice is the name that start gives a group of namenodes.
const Nameservice = "gdfs"

// The names that start gives members are a stem and the daemon's number.
const (
	NamenodeStem = "nn"
	ManagerStem  = "rm"
)

const namenodeList = "dfs.ha.namenodes."

// HasNameservice reports whether the file system has a name of its own, and not that of a lone namenode.
func HasNameservice(s Settings) bool { return slices.Contains(Nameservices.Get(s), DefaultFS.Get(s)) }

// NamenodeMembers returns the file system's namenodes.
func NamenodeMembers(s Settings) ([]Member, error) {
	authority := DefaultFS.Get(s)
	if HasNameservice(s) {
		return nameserviceMembers(s, authority)
	}
	if _, named := DefaultFS.Lookup(s); !named {
		authority = onOwnHost(s, authority)
	} else if _, _, err := net.SplitHostPort(authority); err != nil {
		authority += ":8020" // Hadoop's default
	}
	return []Member{{NamenodeStem + "1", Endpoints{authority, s[NamenodeWebAddress.Name]}}}, nil
}

func nameserviceMembers(s Settings, nameservice string) ([]Member, error) {
	names, _ := list(s[namenodeList+nameservice])
	if len(names) == 0 {
		return nil, fmt.Errorf("nameservice %s has no namenodes; list them in dfs.ha.namenodes.%[1]s", nameservice)
	}
	return s.members(names, NamenodeAddress.Name+"."+nameservice, NamenodeWebAddress.Name+"."+nameservice)
}

// ManagerMembers returns the resource managers.
func ManagerMembers(s Settings) ([]Member, error) {
	if names := ManagerIDs.Get(s); len(names) > 0 {
		return s.members(names, ManagerAddress.Name, ManagerWebAddress.Name)
	}
	service, named := ManagerAddress.Lookup(s)
	if !named {
		service = onOwnHost(s, service)
	}
	return []Member{{ManagerStem + "1", Endpoints{service, s[ManagerWebAddress.Name]}}}, nil
}

// onOwnHost moves a default address to where this host's daemons listen.
func onOwnHost(s Settings, address string) string {
	_, port, _ := net.SplitHostPort(address)
	return net.JoinHostPort(Host.Get(s), port)
}

func (s Settings) members(names []string, serviceKey, webKey string) (members []Member, err error) {
	for _, name := range names {
		key := serviceKey + "." + name
		service, err := address(strings.TrimSpace(s[key]))
		if err != nil {
			return nil, fmt.Errorf("%s cannot be %q: give %w", key, s[key], err)
		}
		members = append(members, Member{name, Endpoints{service, strings.TrimSpace(s[webKey+"."+name])}})
	}
	return members, nil
}

// Services returns the members' service addresses.
func Services(members []Member) (addresses []string) {
	for _, m := range members {
		addresses = append(addresses, m.Service)
	}
	return addresses
}

// Namenodes returns the service addresses of the file system's namenodes.
func Namenodes(s Settings) ([]string, error) {
	members, err := NamenodeMembers(s)
	return Services(members), err
}

// NamenodesToCall is Namenodes, but if the file system is named by the address of one member of a nameservice,
// the others follow it. So the URI of a lone namenode outlives both its group's growth and its own failure.
func NamenodesToCall(s Settings) ([]string, error) {
	named, err := Namenodes(s)
	if len(named) != 1 {
		return named, err
	}
	for _, nameservice := range Nameservices.Get(s) {
		members, _ := nameserviceMembers(s, nameservice) // it is reported when it is used
		if all := Services(members); slices.Contains(all, named[0]) {
			return append(named, slices.DeleteFunc(all, func(address string) bool { return address == named[0] })...), nil
		}
	}
	return named, nil
}

// Managers returns the service addresses of the resource managers.
func Managers(s Settings) ([]string, error) {
	members, err := ManagerMembers(s)
	return Services(members), err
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

// DescribeNamenodes returns the settings that lead Hadoop's clients, and Namenodes, to a new group.
func DescribeNamenodes(group []Endpoints) Settings {
	return ListNamenodes(numbered(NamenodeStem, group), false)
}

// ListNamenodes is DescribeNamenodes for members that have names. A lone one is listed in a nameservice only if asked.
func ListNamenodes(group []Member, asNameservice bool) Settings {
	s := firstOf(group, NamenodeAddress, NamenodeWebAddress)
	// Nothing copies an open replica to a spare datanode, so Java's writer must go on with those that it has left.
	s["dfs.client.block.write.replace-datanode-on-failure.policy"] = "NEVER"
	if len(group) == 1 && !asNameservice {
		s[DefaultFS.Name] = "hdfs://" + group[0].Service
		return s
	}
	s[DefaultFS.Name] = "hdfs://" + Nameservice
	s[Nameservices.Name] = Nameservice
	s["dfs.client.failover.proxy.provider."+Nameservice] = "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider"
	s["dfs.client.failover.sleep.base.millis"] = "50" // Java sleeps on its way past followers: twice as long at each, from 500 ms by default
	s.adviseTimeouts()
	s[namenodeList+Nameservice] = s.addMembers(group, NamenodeAddress.Name+"."+Nameservice, NamenodeWebAddress.Name+"."+Nameservice)
	return s
}

// DescribeManagers returns the settings that lead Hadoop's clients, and Managers, to a new group.
func DescribeManagers(group []Endpoints) Settings { return ListManagers(numbered(ManagerStem, group)) }

// ListManagers is DescribeManagers for members that have names.
func ListManagers(group []Member) Settings {
	s := firstOf(group, ManagerAddress, ManagerWebAddress)
	s[schedulerAddress] = group[0].Service
	s.adviseYARNClients()
	s.adviseJobClients(group[0].Service)
	if len(group) > 1 || group[0].Name != ManagerStem+"1" { // a name may say that a lone one is in another home
		s.adviseTimeouts()
		for _, m := range group {
			s[schedulerAddress+"."+m.Name] = m.Service
		}
		s["yarn.resourcemanager.ha.enabled"] = strconv.FormatBool(len(group) > 1)
		s[ManagerIDs.Name] = s.addMembers(group, ManagerAddress.Name, ManagerWebAddress.Name)
	}
	return s
}

func numbered(stem string, group []Endpoints) (members []Member) {
	for i, endpoints := range group {
		members = append(members, Member{stem + strconv.Itoa(i+1), endpoints})
	}
	return members
}

func firstOf(group []Member, service, web Key[string]) Settings {
	s := Settings{service.Name: group[0].Service}
	if group[0].Web != "" {
		s[web.Name] = group[0].Web
	}
	return s
}

// addMembers sets each member's addresses, and returns the list of their names.
func (s Settings) addMembers(group []Member, serviceKey, webKey string) string {
	var names []string
	for _, m := range group {
		names = append(names, m.Name)
		if s[serviceKey+"."+m.Name] = m.Service; m.Web != "" {
			s[webKey+"."+m.Name] = m.Web
		}
	}
	return strings.Join(names, ",")
}
