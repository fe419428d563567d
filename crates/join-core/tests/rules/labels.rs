use join_core::labels::{Wishes, excerpt, shown};
use serde_json::{Value, json};

fn wishes(labels: Value, taints: Value) -> Wishes {
    Wishes::parse(&labels, &taints).unwrap()
}

#[test]
fn every_way_to_write_them_gives_the_same() {
    let clean =
        wishes(json!({"a": "1", "example.com/b": "", "c": "true"}), json!(["k=v:NoSchedule", "j:NoExecute"]));
    let forms = [
        (
            json!({"a": 1, "example.com/b": null, "c": true}),
            json!([" k=v:noschedule ", "j=:NoExecute", "j:NoExecute"]),
        ),
        (json!("a=1, example.com/b, c=true\r\n"), json!("k=v:NoSchedule,j:NoExecute")),
        (
            json!(["a=1", "example.com/b=", {"c": "true"}]),
            json!([{"key": "k", "value": "v", "effect": "NoSchedule"}, "j:NoExecute"]),
        ),
        (json!("{'a': 1, 'example.com/b': '', 'c': 'true'}"), json!("['k=v:NoSchedule', 'j:NoExecute']")),
    ];
    forms.into_iter().for_each(|(labels, taints)| assert_eq!(wishes(labels, taints), clean));
}

#[test]
fn what_the_api_would_refuse_or_yaml_has_changed_is_named() {
    let refusal = |labels, taints| Wishes::parse(&labels, &taints).unwrap_err().to_string();
    assert!(
        refusal(json!({"version": 1.10}), json!([])).starts_with("node_labels: the value of \"version\"")
    );
    assert!(refusal(json!({"Example.com/a": ""}), json!([])).contains("no valid key"));
    assert!(refusal(json!({}), json!(["k=v"])).contains("has no effect"));
    assert!(refusal(json!({}), json!([{"k=v": "NoSchedule"}])).contains("\"k\" has no effect"));
    assert!(refusal(json!({}), json!(["k=1:NoSchedule", "k=2:NoSchedule"])).contains("has both"));
}

#[test]
fn only_what_was_set_here_is_taken_off() {
    let theirs = json!({
        "metadata": {"labels": {"same": "1", "gpu": "True", "other": "x"}, "annotations": {}},
        "spec": {"taints": [{"key": "same", "effect": "NoSchedule"}, {"key": "down", "effect": "NoExecute", "timeAdded": "now"}]},
    });
    let wished = wishes(
        json!({"same": 1, "gpu": true, "new": 2, "edited": 3}),
        json!(["same:NoSchedule", "new:NoSchedule"]),
    );
    let mut node = theirs.clone();
    assert!(!wished.are_met_by(&excerpt(&node)));
    wished.apply(&mut node, false);
    assert!(wished.are_met_by(&excerpt(&node)) && shown(&node).contains("taint new:NoSchedule"));
    node["metadata"]["labels"]["edited"] = "by hand".into();
    Wishes::default().apply(&mut node, false);
    assert_eq!(
        node["metadata"]["labels"].as_object_mut().unwrap().shift_remove("edited").unwrap(),
        "by hand"
    );
    assert_eq!(node, theirs);
}

#[test]
fn a_label_that_a_new_node_registered_with_can_be_taken_off_again() {
    let labels = json!({"disk": "ssd", "kubernetes.io/os": "linux"});
    let mut node = json!({"metadata": {"labels": labels}, "spec": {}});
    wishes(labels, json!([])).apply(&mut node, true);
    wishes(json!({}), json!([])).apply(&mut node, false);
    assert_eq!(node["metadata"]["labels"], json!({"kubernetes.io/os": "linux"}));
}
