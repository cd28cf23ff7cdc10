//! Windows: a toast. Its texts are set on the nodes of a document, and never parsed as XML.

use anyhow::Result;
use windows::UI::Notifications::{
    ToastNotification, ToastNotificationManager, ToastNotifier, ToastTemplateType,
};
use windows::core::{HSTRING, h};

use super::Notice;

/// Windows shows toasts only from a registered app, and this one is on every machine.
const APP: &str = r"{1AC14E77-02E7-4E5D-B744-2EB1AE5198B7}\WindowsPowerShell\v1.0\powershell.exe";

#[derive(Default)]
pub struct Desktop {
    shown: Option<(ToastNotifier, ToastNotification)>,
}

impl Desktop {
    pub fn show(&mut self, notice: &Notice) -> Result<()> {
        self.withdraw();
        let content = ToastNotificationManager::GetTemplateContent(ToastTemplateType::ToastText02)?;
        let texts = content.GetElementsByTagName(h!("text"))?;
        for (index, text) in (0..).zip([&notice.title, &notice.body]) {
            texts.Item(index)?.SetInnerText(&HSTRING::from(text))?;
        }
        let root = content.DocumentElement()?;
        root.SetAttribute(h!("duration"), h!("long"))?;
        let audio = content.CreateElement(h!("audio"))?;
        audio.SetAttribute(h!("silent"), h!("true"))?;
        root.AppendChild(&audio)?;

        let toast = ToastNotification::CreateToastNotification(&content)?;
        let notifier = ToastNotificationManager::CreateToastNotifierWithId(&HSTRING::from(APP))?;
        notifier.Show(&toast)?;
        self.shown = Some((notifier, toast));
        Ok(())
    }

    pub fn withdraw(&mut self) {
        if let Some((notifier, toast)) = self.shown.take() {
            let _ = notifier.Hide(&toast);
        }
    }
}
