package conf

import (
	"errors"
	"net/netip"
	"time"
)

// Who gets in.
var (
	Credential = declare("gdfs.credential", "", text,
		"The file of the credential that this home's daemons and commands show. Unset, the cluster is open to its owner alone, on loopback.")
	BindHost = declare("gdfs.bind.host", "", text,
		"Where daemons listen, if that is not where others reach them. Unset, a secured cluster listens on all interfaces behind a name, and otherwise on the address itself.")
	TrustedNetworks = declare("gdfs.trusted.networks", "", networks,
		"Networks, such as `10.0.0.0/24`, from which a secured cluster takes a user's name on trust, as Hadoop's simple authentication does.")
	BlockTokenLifetime = declare("dfs.block.access.token.lifetime", "60", duration(time.Minute),
		"Minutes for which a secured cluster's block tokens last, and after which their key is replaced. Clients fetch new ones by themselves.")
	DelegationLifetime = declare("dfs.namenode.delegation.token.max-lifetime", "604800000", duration(time.Millisecond),
		"Milliseconds for which the tokens of `gdfs token` last at most, at namenodes and resource managers alike. They cannot be renewed.")
	ContainerCredentialLifetime = declare("gdfs.nodemanager.credential-lifetime", "600", duration(time.Second),
		"Seconds for which the credential of an application's containers lasts, at least 4. Their node manager renews it after a quarter of that, until the application ends.")
)

// WebURL returns that of the web port at address.
func WebURL(s Settings, address string) string {
	if Credential.Get(s) != "" {
		return "https://" + address
	}
	return "http://" + address
}

func networks(s string) (prefixes []netip.Prefix, err error) {
	names, _ := list(s)
	for _, name := range names {
		prefix, err := netip.ParsePrefix(name)
		if err != nil {
			return nil, errors.New("networks such as 10.0.0.0/24, parted by commas")
		}
		prefixes = append(prefixes, prefix)
	}
	return prefixes, nil
}
