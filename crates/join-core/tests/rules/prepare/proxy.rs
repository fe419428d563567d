use super::*;

#[test]
fn a_proxy_reaches_downloads_and_the_runtime_but_not_the_cluster() {
    let options = json!({
        "https_proxy": " user:it's@secret@Proxy.example.com:3128/\r\n",
        "no_proxy": ["*.example.com, 198.51.100.1"],
        "additional_no_proxy": ["registry.example.org"],
        "direct": ["https://[2001:db8::1]:6443", "203.0.113.0/24", "198.51.100.1"],
    });
    let steps = plan(&blank(DEBIAN_13), options);
    let url = "'http://user:it%27s%40secret@proxy.example.com:3128'";
    let direct = "'.example.com,198.51.100.1,registry.example.org,2001:db8::1,203.0.113.0/24,\
                  localhost,127.0.0.1,::1,svc,cluster.local'";
    let expected = format!("https_proxy={url}\nHTTPS_PROXY={url}\nno_proxy={direct}\nNO_PROXY={direct}\n");
    assert_eq!([&steps.download_environment, &steps.runtime_environment], [&expected; 2]);
    assert!(steps.has_secret);
    let rest = with(json!(steps), json!({"download_environment": "", "runtime_environment": ""}));
    assert!(!rest.to_string().contains("secret"));
}

#[test]
fn port_80_is_spelled_out() {
    for (given, written) in
        [("http://proxy:80", "http://proxy:80"), ("[2001:db8::1]", "http://[2001:db8::1]:80")]
    {
        let steps = plan(&ready(DEBIAN_13), json!({"http_proxy": given}));
        assert!(
            steps.runtime_environment.starts_with(&format!("http_proxy='{written}'")) && !steps.has_secret
        );
    }
}

#[test]
fn the_runtime_restarts_when_its_proxy_changes_or_goes() {
    let (mut host, options) = (ready(DEBIAN_13), json!({"http_proxy": "proxy:3128"}));
    let first = plan(&host, options.clone());
    put(&mut host, &first.files[0].path, &first.files[0].content);
    put(&mut host, first.runtime_environment_file.as_ref().unwrap(), &first.runtime_environment);
    assert!(plan(&host, options).needs.is_empty());
    for steps in [first, plan(&host, json!({"http_proxy": "other:3128"})), plan(&host, json!({}))] {
        assert!(steps.runtime_environment_file.is_some());
        assert_eq!(commands(&steps).last().unwrap(), "systemctl restart containerd");
    }
}

#[test]
fn a_mirrors_login_is_kept_out_of_its_urls() {
    let steps = plan(&blank(DEBIAN_13), json!({"github_url": "https://user:secret@mirror.example.com/gh/"}));
    let last = steps.downloads.last().unwrap();
    assert!(last.url.as_ref().unwrap().starts_with("https://mirror.example.com/gh/containernetworking/"));
    assert_eq!(last.login.as_deref(), Some("github_login"));
    assert_eq!(
        (steps.download_environment.as_str(), steps.has_secret),
        ("github_login='user:secret'\n", true)
    );
}
