package webhdfs

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/gdfs/gdfs/client"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/fault"
)

const (
	maxClients = 64
	// clientLife bounds how long a change to a user's groups goes unnoticed: the namenode looks them up once for a connection.
	clientLife = 5 * time.Minute
)

// clients keeps a connected client for each recent user.
type clients struct {
	settings conf.Settings
	open     sync.WaitGroup

	mu     sync.Mutex               // guards byUser and each holders
	byUser map[string]*sharedClient // nil once closed
}

type sharedClient struct {
	*client.FS
	created time.Time
	holders int // the requests that use it, and byUser; the last one closes it
}

func newClients(settings conf.Settings) *clients {
	// WebHDFS takes permissions as given: its clients have applied their own umask.
	return &clients{settings: settings.With(conf.Settings{conf.Umask.Name: "000"}), byUser: map[string]*sharedClient{}}
}

// acquire returns a client that stays open until release is called.
func (c *clients) acquire(user string) (fsys *client.FS, release func(), err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byUser == nil {
		return nil, nil, fault.Unavailable.Errorf("this namenode is stopping; ask another, or this one once it is back")
	}
	shared := c.byUser[user]
	if shared == nil || time.Since(shared.created) > clientLife {
		if fsys, err = client.NewFS(client.Config{Settings: c.settings, User: user, Patient: true}); err != nil {
			return nil, nil, err
		}
		c.open.Add(1)
		c.makeRoom(user)
		shared = &sharedClient{FS: fsys, created: time.Now(), holders: 1}
		c.byUser[user] = shared
	}
	shared.holders++
	return shared.FS, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.letGo(shared)
	}, nil
}

// makeRoom drops the user's old client, or else the oldest of all if there are too many.
func (c *clients) makeRoom(user string) {
	leaving := c.byUser[user]
	if leaving == nil && len(c.byUser) == maxClients {
		leaving = slices.MinFunc(slices.Collect(maps.Values(c.byUser)), func(a, b *sharedClient) int { return a.created.Compare(b.created) })
	}
	if leaving != nil {
		delete(c.byUser, leaving.User())
		c.letGo(leaving)
	}
}

func (c *clients) letGo(shared *sharedClient) {
	if shared.holders--; shared.holders == 0 {
		go func() { // closing waits, which must not hold up other requests
			defer c.open.Done()
			shared.Close()
		}()
	}
}

// close returns once every client has been released and closed.
func (c *clients) close() {
	c.mu.Lock()
	for _, shared := range c.byUser {
		c.letGo(shared)
	}
	c.byUser = nil
	c.mu.Unlock()
	c.open.Wait()
}
