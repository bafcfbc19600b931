package rpc

import (
	"github.com/gdfs/gdfs/internal/auth"
	"github.com/gdfs/gdfs/internal/conf"
)

// Namenodes describes those that a client's settings lead to.
func Namenodes(settings conf.Settings, credential *auth.Credential) (GroupConfig, error) {
	addresses, err := conf.NamenodesToCall(settings)
	return masters("namenode", "`gdfs start`", addresses, settings, credential), err
}

// Managers is Namenodes for the resource managers. It fails if the home has none.
func Managers(settings conf.Settings, credential *auth.Credential) (GroupConfig, error) {
	addresses, err := conf.Managers(settings)
	if err == nil {
		err = conf.CheckScheduler(settings)
	}
	return masters("resource manager", "`gyarn start`", addresses, settings, credential), err
}

func masters(daemon, remedy string, addresses []string, settings conf.Settings, credential *auth.Credential) GroupConfig {
	config := GroupConfig{Daemon: daemon, Remedy: "run " + remedy, Addresses: addresses, Credential: credential, Timeout: conf.CallTimeout.Get(settings)}
	if credential.Self().Role == auth.User {
		config.Remedy = "ask the cluster's owner to run " + remedy + " there"
	} else if conf.Joined.Get(settings) != "" {
		config.Remedy += " on each host that has one"
	}
	return config
}
