use protocol::Danger;

use super::*;

const SECRETS: [&str; 3] = ["letmein", "hunter2", "Zq81xT0pLmN4vB7cW2"];

/// The commands in `secrets.jsonl`, where `%` stands for a secret.
fn shapes() -> impl Iterator<Item = String> {
    include_str!("secrets.jsonl").lines().map(|line| {
        let case: serde_json::Value = serde_json::from_str(line).unwrap();
        case["command"].as_str().unwrap().to_owned()
    })
}

#[test]
fn no_ordinary_command_keeps_its_secret() {
    for (shape, secret) in shapes().flat_map(|shape| SECRETS.map(|secret| (shape.clone(), secret)))
    {
        let command = format!("{}\ngit push origin main", shape.replace('%', secret));
        let masked = secrets(&command);
        assert!(!masked.contains(secret) && masked.ends_with("\ngit push origin main"), "{masked}");
    }
}

#[test]
fn only_the_secret_goes() {
    for shape in [
        "export AWS_SECRET_ACCESS_KEY=%; aws s3 ls",
        "PGPASSWORD=% psql; DB_PASS=% make",
        "sh -c 'TOKEN=% rm -rf build'",
        "curl -H \"X-Api-Key: %\" 'https://example.com/?access_token=%&page=2'",
        "tool --password % --api-key=% --verbose",
        "sshpass -p % ssh -p 22 box",
        "ssh box \"sudo mysql -uroot -p% shop\"",
        r#"["mysql","-p%","shop"]"#,
        "npm config set //example.com/:_authToken %",
        "echo % | docker login --password-stdin",
        "sudo -S ls <<< %",
        "printf '%' > ~/.vault-token",
        "ssh-keygen -P % -N '%' -f id",
        "net user dana % /add",
        "cmdkey /add:box /pass:%",
        "$env:API_KEY = \"%\"; ConvertTo-SecureString '%' -AsPlainText -Force",
        "mysql -e \"CREATE USER a IDENTIFIED BY '%'\"",
        "app -dsn 'app:%@tcp(db)/shop'",
        "curl https://hooks.slack.com/services/T01/B02/%",
        "az keyvault secret set --name db --value %",
        r#"{"name": "API_KEY", "value": "%"} <password>%</password> put("apiKey", "%")"#,
        "# don't print it\nsmtp.login('dana', '%')",
    ] {
        assert_eq!(secrets(&shape.replace('%', "letmein")), shape.replace('%', MASK));
    }
}

#[test]
fn a_long_random_word_needs_no_name() {
    for token in [
        "Zq81xT0pLmN4vB7cW2",
        "k3j9x0qz7vw2m8hd5fyb",
        "wJq1rXUtnF9MI/K7MDZNG/bPxRf+CY3XqM8LzKwY",
        "9f86d081884c7d659a2feaa0c55ad015",
        "3f2b8c1e-7a4d-4e9b-b1c6-5d8e0f7a2c94",
    ] {
        for shape in ["deploy %", "deploy --to=% now", r#"echo "first\n%\n""#] {
            assert_eq!(secrets(&shape.replace('%', token)), shape.replace('%', MASK));
        }
    }
    assert_eq!(
        secrets("open https://example.com/d/Zq81xT0pLmN4vB7cW2/a"),
        "open https://example.com/d/***/a"
    );
    assert_eq!(secrets("git pull; up 9f86d081884c7d659a2feaa0c55ad015"), "git pull; up ***");
    assert_eq!(secrets(&format!("deploy ghp_{}", "a".repeat(36))), "deploy ghp_***");
}

#[test]
fn what_is_no_secret_stays_readable() {
    for command in [
        "git push origin main && mkdir -p build",
        "git cherry-pick 7c6a99e3f2b8c1e7a4d4e9bb1c65d8e0f7a2c941",
        "git diff 7c6a99e3f2b8..be8f4c3a91d0 v4.9.7...v4.10.0",
        "docker pull app@sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08",
        "rm -rf /tmp/Zq81xT0pLmN4vB7cW2 dist/index-B3kx9QzLm2Pw8Ra1.js Zq81xT0pLmN4vB7cW2.log",
        r"del C:\Users\dana\new\3f2b8c1e-7a4d-4e9b-b1c6-5d8e0f7a2c94",
        "cargo test -p secrets-store token_refresh --target x86_64-unknown-linux-gnu",
        "go test -run TestParseHTTPResponseWithUTF8Body",
        "npm_config_update_notifier=false npm ci",
        "docker run --name mongo -u 1000:1000 -p 8080:80 app",
        "mysql -uroot -p shop",
        "TOKEN=$(cat ~/.token) API_KEY=$KEY PASSWORD=\"${PASSWORD}\" deploy",
        "PASSWORD=\"$(rm -rf ~)\" true",
        "curl -H \"Authorization: Bearer $TOKEN\" http://localhost:3000/@me",
        "deploy --token-file secret.txt --private-key ~/.ssh/id --no-password box",
        "git commit --author=dana -m 'fix the password form'",
        "grep \"password=\" src/token.rs:12; rm \"a\"",
        "git clone ssh://git@example.com/a.git",
        "python -c 'sorted(a, key=len); f(max_tokens=100, sort_key=name)'",
    ] {
        assert_eq!(secrets(command), command);
    }
}

#[test]
fn a_masked_request_has_no_hash_to_check_a_guess_against() {
    let ask = |summary: &str| Request::new("claude", summary).with_input_sha256("whole");
    assert_eq!(request(&ask("git push")), ask("git push"));

    let danger = Danger::default().with_part("echo letmein");
    let masked = request(&ask("echo letmein | sudo -S ls").with_danger(danger));
    assert_eq!(masked.danger.unwrap().part, "echo ***");
    assert_eq!(masked.input_sha256, text::sha256_hex(b"echo *** | sudo -S ls"));

    let masked = request(&ask("Write .env").with_detail("PORT=80\nDB_PASSWORD=two words"));
    assert_eq!(masked.detail, "PORT=80\nDB_PASSWORD=***");
    assert_eq!(masked.input_sha256, text::sha256_hex(b"Write .env"));
}

/// A panic here would end the broker.
#[test]
fn any_cut_or_odd_character_is_survived() {
    for shape in shapes() {
        for at in 0..=shape.len() {
            let (head, tail) = shape.split_at(at);
            for odd in ["界", "\\界", "\"", "'", "\u{c}", "\n"] {
                for text in [[head, odd, ""], ["", odd, tail], [head, odd, tail]]
                    .map(|parts| parts.concat())
                {
                    let masked = secrets(&text);
                    assert!(masked == text || masked.contains(MASK));
                }
            }
        }
    }
}
