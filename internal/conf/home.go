package conf

import (
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/gdfs/gdfs/internal/fault"
)

// Home returns the directory that holds all state of this host: $GDFS_HOME, or gdfs in the user's state directory.
func Home() (string, error) {
	if home := os.Getenv("GDFS_HOME"); home != "" {
		return filepath.Abs(home)
	}
	if state := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(state) {
		return filepath.Join(state, "gdfs"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("%w; set GDFS_HOME to the directory where the cluster should live", err)
	}
	return filepath.Join(home, ".local", "state", "gdfs"), nil
}

// Dir returns the directory of a home's site files.
func Dir(home string) string { return filepath.Join(home, "conf") }

// DirVariable names the environment variable that gives containers their node's settings in place of the home's.
const DirVariable = "GDFS_CONF_DIR"

// Load returns the settings that this process should start from.
func Load() (Settings, error) {
	if dir := os.Getenv(DirVariable); dir != "" {
		return ReadDir(dir)
	}
	home, err := Home()
	if err != nil {
		return nil, err
	}
	return ReadDir(Dir(home))
}

// LoadWith is Load for a client with settings of its own, which win.
func LoadWith(overrides Settings) (Settings, error) {
	site, err := Load()
	if err != nil {
		return nil, err
	}
	merged := site.With(overrides)
	if DefaultFS.Get(merged) != DefaultFS.Get(site) {
		delete(merged, HomeID.Name) // another cluster is meant
	}
	return merged, overrides.Check()
}

// MeantHome returns the id of the home whose cluster a client means, or nil for any.
// Settings that name no file system mean this home's, even if it has never been started.
func MeantHome(s Settings) *string {
	home, hasHome := HomeID.Lookup(s)
	if _, named := DefaultFS.Lookup(s); named && !hasHome {
		return nil
	}
	return &home
}

// HasScheduler reports whether the settings say where resource managers are.
func HasScheduler(s Settings) bool { return s[ManagerAddress.Name] != "" || len(ManagerIDs.Get(s)) > 0 }

// CheckScheduler fails if this process's home has neither started nor joined one. Whoever has the default port is then another's.
func CheckScheduler(s Settings) error {
	if HasScheduler(s) || os.Getenv(DirVariable) != "" {
		return nil
	}
	home, err := Home()
	if err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Join(home, "resourcemanager-1")); err == nil { // one in the foreground stores no settings
		return nil
	}
	if Joined.Get(s) != "" {
		return fault.Unavailable.Errorf("the cluster had no scheduler when %s joined it; run `gyarn start` on its first host, and then `gdfs join` again", home)
	}
	return fault.Unavailable.Errorf("%s has no scheduler; start one with `gyarn start`, or reach another host's with `gdfs join`", home)
}

// Account returns the name of the account that runs this process.
func Account() string {
	if account, err := user.Current(); err == nil {
		return account.Username
	}
	return strconv.Itoa(os.Getuid())
}

// UserVariable names the environment variable that gives a process another name than its account's.
const UserVariable = "HADOOP_USER_NAME"

// User returns the name under which this process acts, unless its credential has one.
func User() string {
	if name := os.Getenv(UserVariable); name != "" {
		return name
	}
	return Account()
}

// GroupsOf returns the groups of an account on this host, its primary one first, or none for a user whom the host does not know.
func GroupsOf(name string) (groups []string) {
	account, err := user.Lookup(name)
	if err != nil {
		return nil
	}
	ids, _ := account.GroupIds()
	for _, id := range slices.Concat([]string{account.Gid}, ids) {
		if group, err := user.LookupGroupId(id); err == nil && !slices.Contains(groups, group.Name) {
			groups = append(groups, group.Name)
		}
	}
	return groups
}
