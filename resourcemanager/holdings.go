package resourcemanager

import (
	"context"
	"math"

	"github.com/gdfs/gdfs/internal/replicated"
	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/proto/yarnpb"
)

// A master of Hadoop's cannot tell a new leader which containers it holds. So what it is told is stored first:
// it holds a container from when it may have heard of the grant, until it is known to have heard of the exit.

func holdingsOf(application string) string { return holdingPrefix + application + " " }

func (m *manager) storeNews(ctx context.Context, news *yarnpb.News) error {
	_, err := asLeader(ctx, m, func(_ context.Context, l *leader) (any, error) {
		return nil, l.store(&yarnpb.Command{Change: &yarnpb.Command_News{News: news}})
	})
	return err
}

func applyNews(tx *replicated.Tx, news *yarnpb.News) {
	if app := new(yarnpb.Application); !tx.Load(applicationPrefix+news.Application, app) || app.Final != yarnpb.State_STATE_UNKNOWN {
		return
	}
	prefix := holdingsOf(news.Application)
	if last := new(yarnpb.News); tx.Load(newsPrefix+news.Application, last) && last.AfterReply != news.AfterReply {
		for _, container := range last.Exited {
			tx.Delete(prefix + container)
		}
	}
	for _, container := range news.Granted {
		tx.Put(prefix+container, []byte{1})
	}
	tx.Store(newsPrefix+news.Application, news)
}

// dropHoldings follows an application's end.
func dropHoldings(tx *replicated.Tx, application string) {
	if tx.Get(newsPrefix+application) == nil {
		return
	}
	tx.Delete(newsPrefix + application)
	for _, container := range tx.Keys(holdingsOf(application), math.MaxInt) {
		tx.Delete(holdingsOf(application) + container)
	}
}

// holdings returns the containers of an application's masters, of which a session heeds those of its own attempt.
func (l *leader) holdings(attempt string) (containers []string, err error) {
	id, err := yarn.ParseAttempt(attempt)
	if err != nil {
		return nil, err
	}
	err = l.group.View(func(tx *replicated.Tx) error {
		containers = tx.Keys(holdingsOf(id.Application.String()), math.MaxInt)
		return nil
	})
	return containers, err
}
