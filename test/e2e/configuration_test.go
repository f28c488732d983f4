package e2e

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const limitedQueue = "{name: default, resources: {max: {vcore: 4}}}"

// expectLimitOfFour submits six pods of one core, and removes them again.
func (s *site) expectLimitOfFour(application string) {
	s.t.Helper()
	pods := s.create(s.job(application, 6, "1")...)
	s.await(4, pods, bound)
	s.await(2, pods, waitsWith(skipped, "root.default is at its limit"))
	s.remove(pods...)
}

func (s *site) deleteConfigMap(suffix string) {
	s.t.Helper()
	check(s.t, s.Client.CoreV1().ConfigMaps(s.name).Delete(s.ctx, s.name+"-"+suffix, metav1.DeleteOptions{}))
}

func (s *site) awaitSaved(text string) {
	s.t.Helper()
	eventually(s.t, func() error {
		saved, err := s.Client.CoreV1().ConfigMaps(s.name).Get(s.ctx, s.name+"-last-good-"+s.partition, metav1.GetOptions{})
		if err == nil && !strings.Contains(fmt.Sprint(saved.Data), text) {
			return fmt.Errorf("the saved configuration is %q", saved.Data)
		}
		return err
	})
}

// awaitAlert waits until both programs report the problem, or for an empty one, that there is none.
func (s *site) awaitAlert(problem string) {
	s.t.Helper()
	eventually(s.t, func() error {
		health, gauge := s.health(), s.shim.metric("configuration_fallback")
		if problem == "" && health == nil && gauge == 0 || problem != "" && gauge == 1 && strings.Contains(fmt.Sprint(health), problem) {
			return nil
		}
		return errors.Join(fmt.Errorf("the fallback gauge is %d, and the problem should be %q", gauge, problem), health)
	})
}

func TestTheTwoConfigMapsMergeInEitherOrderOfArrival(t *testing.T) {
	for _, order := range [][]string{{"defaults", "configs"}, {"configs", "defaults"}} {
		t.Run(order[0]+" first", func(t *testing.T) {
			s := newSite(t)
			s.deleteConfigMap("configs")
			s.addNodes(1, "16")
			data := map[string]map[string]string{"defaults": {"queues.yaml": s.queuesFile(limitedQueue)}, "configs": {"log.level": "warn"}}
			s.setConfigMap(order[0], data[order[0]])
			s.start()
			s.setConfigMap(order[1], data[order[1]])
			s.setConfigMap("configs", map[string]string{"log.shim.bind.level": "debug"})
			s.awaitSaved("debug") // That is the last edit.
			s.awaitSaved("vcore: 4")
			s.expectLimitOfFour("job")
			s.shim.Await(`DEBUG\s+shim.bind\s+Bound.*"application": "job"`)
		})
	}
}

func TestABadEditAndARestartKeepTheLastGoodQueues(t *testing.T) {
	for name, c := range map[string]struct {
		edit    func(*site)
		problem string
	}{
		"bad queues":  {func(s *site) { s.configure("{name: default, resources: {max: {vcore: lots}}}") }, "lots"},
		"bad setting": {func(s *site) { s.setConfigMap("configs", map[string]string{"kubernetes.qps": "fast"}) }, "kubernetes.qps"},
		"deleted":     {func(s *site) { s.deleteConfigMap("configs") }, "no ConfigMap has the key queues.yaml"},
	} {
		t.Run(name, func(t *testing.T) {
			s := startSite(t, limitedQueue)
			s.addNodes(1, "16")
			s.awaitSaved("vcore: 4")
			c.edit(s)
			s.awaitAlert(c.problem)
			s.awaitEvent(s.name, "ConfigurationUnusable", c.problem)

			s.shim.Kill()
			s.core.restart()
			s.shim.restart()
			s.expectLimitOfFour("job")
			s.awaitAlert(c.problem)

			s.configure("{name: default}", "{name: mended}")
			s.awaitAlert("")
			s.awaitSaved("mended")
		})
	}
}

func TestCompressedQueuesLoadAndCorruptOnesOpenNothing(t *testing.T) {
	s := newSite(t)
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, err := writer.Write([]byte(s.queuesFile(limitedQueue)))
	check(t, errors.Join(err, writer.Close()))
	save := func(data []byte) {
		_, err := s.Client.CoreV1().ConfigMaps(s.name).Update(s.ctx, &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Name: s.name + "-configs"}, BinaryData: map[string][]byte{"queues.yaml.gz": data},
		}, metav1.UpdateOptions{})
		check(t, err)
	}

	save(compressed.Bytes()[:30])
	s.core = s.startCore()
	s.shim = s.startShim()
	s.shim.Await("queues.yaml.gz cannot be uncompressed")
	check(t, s.shim.says("waiting for a usable configuration"))

	save(compressed.Bytes())
	s.addNodes(1, "16")
	s.expectLimitOfFour("job")
}

func TestSettingsOfTheStart(t *testing.T) {
	s := newSite(t)
	s.setConfigMap("configs", map[string]string{
		"service.policyGroup": "batch", "batch.yaml": s.queuesFile(limitedQueue),
		"service.enableConfigHotRefresh": "false", "service.disableGangScheduling": "true",
		"admissionController.filtering.generateUniqueAppId": "true",
	})
	s.start()
	s.addNodes(1, "16")
	s.configure(oneQueue)
	s.shim.Await("Ignoring an edit until a restart")
	s.expectLimitOfFour("job")

	member := s.pod("", "member", "1")
	delete(member.Labels, "applicationId")
	s.awaitBound(s.create(inGang(member, "all", hard, group("all", 100, "1")))...)
	eventually(t, func() error { _, err := s.application(s.name + "-" + string(member.UID)); return err })
}

func TestNamespaceAnnotationsAreFollowedLive(t *testing.T) {
	s := newSite(t)
	s.setConfigMap("configs", map[string]string{"queues.yaml": s.queuesFile("{name: teams, parent: true}") +
		"  placementrules: [{name: tag, value: namespace, create: true, parent: {name: tag, value: namespace.parentqueue}}]\n"})
	annotate := func(key, value string) {
		s.patchNamespace(s.name, fmt.Sprintf(`{"metadata":{"annotations":{"yunikorn.apache.org/%s":%s}}}`, key, value))
	}
	annotate("parentqueue", `"root.teams"`)
	annotate("namespace.quota", `"{\"cpu\":\"2\"}"`)
	s.start()
	s.addNodes(1, "16")
	pods := s.create(s.job("job", 6, "1")...)
	s.await(4, pods, waitsWith(skipped, "root.teams."+s.name+" is at its limit"))

	annotate("namespace.quota", `"{\"cpu\":\"3\"}"`)
	s.awaitUsage("root.teams", 3000)
	annotate("namespace.maxApps", `"many"`)
	s.awaitEvent(corev1.NamespaceDefault, "Scheduling", `"many" is not a number`)
	annotate("namespace.quota", "null")
	s.awaitBound(pods...)
}
