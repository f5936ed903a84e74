"""What single panels need beside their own class: menus, and the making of tables and answers."""
